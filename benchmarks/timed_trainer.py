"""A training process that is timed in short intervals, and paused between them so that another can have the machine."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil


class TimedTrainer:
    """Starts a training command, and records its speed in each interval and its peak memory.

    The command must print a JSON line with `step` right after each update, so that an interval holds whole updates.
    """

    def __init__(self, command: Sequence[str], variables: Mapping[str, str] | None = None) -> None:
        self.rates: list[float] = []  # steps per second, for each interval
        self.main_process_bytes = 0
        self.largest_child_bytes = 0
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._log = Path(self._folder.name, "stderr")
        self._process_tree: set[psutil.Process] = set()
        self._step = 0
        self._launched = time.perf_counter()
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                command,
                cwd=self._folder.name,
                env={**os.environ, **(variables or {}), "TMPDIR": self._folder.name},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def warm_up(self) -> None:
        """Run through start-up, compilation and the first update, none of which counts towards the speed."""
        self._read_step()
        self.seconds_to_first_report = time.perf_counter() - self._launched
        while not self._step:
            self._read_step()
        self.seconds_to_first_update = time.perf_counter() - self._launched
        self._pause()

    def time_interval(self, seconds: float) -> float:
        """Steps per second over the fewest updates that take at least this long."""
        first_step = self._step
        started = time.perf_counter()
        self._signal(signal.SIGCONT)
        while time.perf_counter() - started < seconds or self._step == first_step:
            self._read_step()
        self._signal(signal.SIGSTOP)
        self.rates.append((self._step - first_step) / (time.perf_counter() - started))
        self._pause()
        return self.rates[-1]

    def close(self) -> None:
        if self._process.returncode is None:
            self._find_descendants()
        self._signal(signal.SIGKILL)
        self._process.wait()
        self._folder.cleanup()

    def _read_step(self) -> None:
        """Wait for the next line that reports a step."""
        assert self._process.stdout is not None
        for line in self._process.stdout:
            with suppress(ValueError, KeyError):  # other lines, such as PyBullet's, are skipped
                self._step = json.loads(line[line.index("{") :])["step"]
                return
        raise RuntimeError(f"the trainer exited with {self._process.wait()}: {self._log.read_text()[-1500:]}")

    def _find_descendants(self) -> None:
        with suppress(psutil.NoSuchProcess):
            root = psutil.Process(self._process.pid)
            self._process_tree |= {root, *root.children(recursive=True)}

    def _signal(self, number: int) -> None:
        for process in self._process_tree:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def _pause(self) -> None:
        """Stop the process and its descendants, and note their memory."""
        self._find_descendants()
        self._signal(signal.SIGSTOP)
        for process in self._process_tree:
            with suppress(psutil.NoSuchProcess):
                if process.pid == self._process.pid:
                    self.main_process_bytes = max(self.main_process_bytes, process.memory_info().rss)
                else:
                    self.largest_child_bytes = max(self.largest_child_bytes, process.memory_info().rss)
