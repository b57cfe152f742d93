"""A trainer that is timed lap by lap, and frozen in between so that another can have the machine."""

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


class Contender:
    """The command must print a JSON line with `step` right after each update, so that a lap is whole updates."""

    def __init__(self, command: Sequence[str], variables: Mapping[str, str] | None = None) -> None:
        self.rates: list[float] = []
        self.own_memory = self.child_memory = 0
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._log = Path(self._folder.name, "stderr")
        self._members: set[psutil.Process] = set()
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
        self._next_mark()
        self.seconds_to_first_mark = time.perf_counter() - self._launched
        while not self._step:
            self._next_mark()
        self.seconds_to_first_update = time.perf_counter() - self._launched
        self._freeze()

    def lap(self, seconds: float) -> float:
        """Steps per second over the fewest updates that take at least this long."""
        first, started = self._step, time.perf_counter()
        self._signal(signal.SIGCONT)
        while time.perf_counter() - started < seconds or self._step == first:
            self._next_mark()
        self._signal(signal.SIGSTOP)
        self.rates.append((self._step - first) / (time.perf_counter() - started))
        self._freeze()
        return self.rates[-1]

    def close(self) -> None:
        if self._process.returncode is None:
            self._find_members()
        self._signal(signal.SIGKILL)
        self._process.wait()
        self._folder.cleanup()

    def _next_mark(self) -> None:
        for line in self._process.stdout or ():
            with suppress(ValueError, KeyError):  # PyBullet prints too
                self._step = json.loads(line[line.index("{") :])["step"]
                return
        raise RuntimeError(f"it ended with status {self._process.wait()}: {self._log.read_text()[-1500:]}")

    def _find_members(self) -> None:
        with suppress(psutil.NoSuchProcess):
            root = psutil.Process(self._process.pid)
            self._members |= {root, *root.children(recursive=True)}

    def _signal(self, number: int) -> None:
        for member in self._members:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)

    def _freeze(self) -> None:
        self._find_members()
        self._signal(signal.SIGSTOP)
        for member in self._members:
            with suppress(psutil.NoSuchProcess):
                if member.pid == self._process.pid:
                    self.own_memory = max(self.own_memory, member.memory_info().rss)
                else:
                    self.child_memory = max(self.child_memory, member.memory_info().rss)
