"""A trainer process that carries out one order after another, since starting one takes seconds."""

import os
import signal
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress
from queue import SimpleQueue
from typing import IO

from pydantic import TypeAdapter, ValidationError

from seedpod_core.orders import Outcome, Progress, RenderOrder, SegmentOrder

_MAX_ORDERS = 12  # TensorFlow never frees a compiled update, so a process must not live for ever
_LINE: TypeAdapter[Progress | Outcome] = TypeAdapter(Progress | Outcome)

Messages = SimpleQueue[tuple["Worker", Progress | Outcome | str]]


class Worker:
    """Puts each order's progress, and then exactly one outcome, on `messages`. That holds even if it is killed.

    Its warnings go there too, as text.
    """

    def __init__(self, cpus: int, messages: Messages) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", "seedpod_trainer.job", "--serve"],
            env={key: value for key, value in os.environ.items() if key != "TF_CONFIG"} | {"SEEDPOD_CPUS": str(cpus)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            process_group=0,  # Ctrl-C then reaches the runner alone. A new session would also escape `nice` on Linux
        )
        self._messages = messages
        self._last_words: deque[str] = deque(maxlen=5)
        self._orders = 0
        self._spent = False
        self._stderr = threading.Thread(target=self._keep_last_words, args=(self._process.stderr,), daemon=True)
        self._stderr.start()
        threading.Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()

    @property
    def usable(self) -> bool:
        """Whether it can take another order."""
        return not self._spent and self._orders < _MAX_ORDERS and self._process.poll() is None

    def send(self, order: SegmentOrder | RenderOrder) -> None:
        """Start on `order`."""
        assert self._process.stdin
        self._orders += 1
        self._last_words.clear()
        with suppress(OSError):  # it has died, which its listener reports
            self._process.stdin.write(order.model_dump_json() + "\n")
            self._process.stdin.flush()

    def interrupt(self) -> None:
        """Have it save a checkpoint and exit."""
        self._process.terminate()

    def kill(self) -> None:
        """End it now, with its simulators."""
        if self._process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self, patience: float = 60) -> None:
        """Let it exit, and wait for that."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        try:
            self._process.wait(patience)
        except subprocess.TimeoutExpired:
            self.kill()
            self._process.wait()

    def _keep_last_words(self, stream: IO[str]) -> None:
        with stream:
            for line in filter(None, map(str.strip, stream)):
                self._last_words.append(line)
                if line.startswith("warning: "):
                    self._messages.put((self, line))

    def _listen(self, stream: IO[str]) -> None:
        with stream:
            for line in stream:
                try:
                    message = _LINE.validate_json(line)
                except ValidationError:  # an environment's own print
                    continue
                self._spent |= isinstance(message, Outcome) and message.status != "complete"
                self._messages.put((self, message))
        status = self._process.wait()
        self._stderr.join(5)
        self._spent = True
        self._messages.put((self, self._death(status)))  # the runner ignores this from a worker with no order

    def _death(self, status: int) -> Outcome:
        if status in (-signal.SIGTERM, 128 + signal.SIGTERM):
            return Outcome(status="interrupted")
        cause = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        hint = ", perhaps for lack of memory" if status == -signal.SIGKILL else ""
        return Outcome(status="failed", error="\n".join([f"The trainer {cause}{hint}.", *self._last_words]))
