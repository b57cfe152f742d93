"""A trainer process that carries out one order after another, since starting one takes seconds."""

import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO

from pydantic import TypeAdapter, ValidationError

from seedpod_core.orders import Outcome, Progress, RenderOrder, SegmentOrder

_MAX_ORDERS = 12  # TensorFlow never frees a compiled update, so a process must not live for ever
_STDOUT_LINE: TypeAdapter[Progress | Outcome] = TypeAdapter(Progress | Outcome)

TrainerMessage = Progress | Outcome | str
MessageQueue = SimpleQueue[tuple["TrainerProcess", TrainerMessage]]


class TrainerProcess:
    """Puts each order's progress, and then exactly one outcome, on `messages`. That holds even if it is killed.

    Its warnings go there too, as text. `on_log` is given every line that it prints.
    """

    def __init__(self, cpus: int, messages: MessageQueue, on_log: Callable[[str], None] | None = None) -> None:
        environment = {**os.environ, "SEEDPOD_CPUS": str(cpus)}
        environment.pop("TF_CONFIG", None)  # a notebook's pod may have one, and this trainer is in no group
        self._process = subprocess.Popen(
            [sys.executable, "-m", "seedpod_trainer.job", "--serve"],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            process_group=0,  # Ctrl-C then reaches the runner alone. A new session would also escape `nice` on Linux
        )
        self._messages = messages
        self._on_log = on_log
        self._stderr_tail: deque[str] = deque(maxlen=5)
        self._orders_sent = 0
        self._is_exiting = False
        self._stderr_reader = threading.Thread(target=self._read_stderr, args=(self._process.stderr,), daemon=True)
        self._stderr_reader.start()
        threading.Thread(target=self._read_stdout, args=(self._process.stdout,), daemon=True).start()

    @property
    def is_reusable(self) -> bool:
        """Whether it can take another order."""
        is_alive = self._process.poll() is None
        return is_alive and not self._is_exiting and self._orders_sent < _MAX_ORDERS

    def send(self, order: SegmentOrder | RenderOrder) -> None:
        """Start on `order`."""
        assert self._process.stdin
        self._orders_sent += 1
        self._stderr_tail.clear()
        with suppress(OSError):  # it has died, which `_read_stdout` reports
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

    def close(self, timeout: float = 60) -> None:
        """Let it exit, and wait for that."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        try:
            self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            self._process.wait()

    def _read_stderr(self, stream: IO[str]) -> None:
        with stream:
            for line in filter(None, map(str.strip, stream)):
                self._stderr_tail.append(line)
                if self._on_log:
                    self._on_log(line)
                if line.startswith("warning: "):
                    self._messages.put((self, line))

    def _read_stdout(self, stream: IO[str]) -> None:
        with stream:
            for line in stream:
                try:
                    message = _STDOUT_LINE.validate_json(line)
                except ValidationError:  # an environment's own print
                    continue
                if isinstance(message, Outcome) and message.status != "complete":
                    self._is_exiting = True
                self._messages.put((self, message))
        status = self._process.wait()
        self._stderr_reader.join(5)
        self._is_exiting = True
        outcome = self._outcome_of_exit(status)
        self._messages.put((self, outcome))  # the runner ignores this from a trainer with no order

    def _outcome_of_exit(self, status: int) -> Outcome:
        """The outcome of an order whose process ended with that status before it gave one."""
        if status in (-signal.SIGTERM, 128 + signal.SIGTERM):
            return Outcome(status="interrupted")
        cause = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        hint = ", perhaps for lack of memory" if status == -signal.SIGKILL else ""
        return Outcome(status="failed", error="\n".join([f"The trainer {cause}{hint}.", *self._stderr_tail]))
