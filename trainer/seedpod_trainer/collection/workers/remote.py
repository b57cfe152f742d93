"""The learner's end of a simulator process, which never waits for a dead or hung one."""

import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

from seedpod_core.errors import SeedpodError
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.workers.numpy_settings import simulator_variables
from seedpod_trainer.environments.batch import Heartbeat

_IMPORT_SECONDS = 120  # allowed on top of the time-out, until the process first answers
_POLL_SECONDS = 0.1
_STDERR = 2


@dataclass
class Call:
    """A simulator's method, and its result once that has come."""

    method: str
    arguments: tuple[Any, ...]
    result: Any = None


class RemoteSimulator:
    """A spawned process. It is not `multiprocessing`'s, which would import the user's main script again."""

    def __init__(self, spec: TrainSpec) -> None:
        self._task, self._timeout = spec.task, spec.environment.timeout_seconds
        self._traces = tempfile.TemporaryFile()  # noqa: SIM115 - open until close()
        ours, theirs = socket.socketpair()
        with theirs:
            files = (theirs.fileno(), self._traces.fileno())
            command = [sys.executable, "-P", "-m", "seedpod_trainer.collection.workers.process", *map(str, files)]
            self._process = subprocess.Popen(
                command, pass_fds=files, stdin=subprocess.DEVNULL, stdout=_STDERR, env=simulator_variables()
            )
        self.connection = Connection(ours.detach())
        self.connection.send((sys.path, spec))
        self._patience = self._timeout + _IMPORT_SECONDS
        self._unanswered: deque[Call] = deque()

    @property
    def busy(self) -> bool:
        return bool(self._unanswered)

    def call(self, method: str, arguments: tuple[Any, ...]) -> Call:
        """Calls wait their turn on this side. If both ends sent at once, a full socket would block them for ever."""
        self._unanswered.append(call := Call(method, arguments))
        if len(self._unanswered) == 1:
            self._send(call)
        return call

    def _send(self, call: Call) -> None:
        with suppress(OSError):  # a death shows when the reply is read
            self.connection.send((call.method, call.arguments))

    def receive(self) -> None:
        """Read a sign of life, or the oldest call's result. That frees the process for the next call."""
        try:
            reply = self.connection.recv()
        except (EOFError, OSError):
            status = self._process.wait()
            cause = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
            hint = ", as happens when memory runs out" if status == -signal.SIGKILL else ""
            raise self._failure(f"a process that simulates the environment {self._task} {cause}{hint}") from None
        self._patience = self._timeout
        if reply is None:
            return
        self._unanswered.popleft().result = reply
        if isinstance(reply, SeedpodError):
            raise reply
        if self._unanswered:
            self._send(self._unanswered[0])

    def check_silence(self, seconds: float) -> None:
        if seconds > self._patience:
            self._process.send_signal(signal.SIGUSR1)
            time.sleep(0.5)  # for it to write down where it stands
            raise self._failure(
                f"the environment {self._task} hung: it did not answer for {self._timeout:g} s. "
                "If it is only slow, raise environment.timeoutSeconds"
            )

    def _failure(self, message: str) -> SeedpodError:
        self._traces.seek(0)
        return SeedpodError(f"{message}.\n{self._traces.read().decode(errors='replace')}".rstrip())

    def close(self) -> None:
        """An idle process closes its environments and exits; a busy one is killed."""
        self.connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0 if self.busy else 5)
        self._process.kill()
        self._process.wait()
        self._traces.close()


def results(calls: Sequence[Call], remotes: Sequence[RemoteSimulator], heartbeat: Heartbeat) -> list[Any]:
    """Wait for the calls. A process that is done with its own goes on to later ones meanwhile."""
    silence = dict.fromkeys(remotes, 0.0)
    while any(call.result is None for call in calls):
        heartbeat()
        waiting = [remote for remote in remotes if remote.busy]
        began = time.monotonic()
        ready = wait([remote.connection for remote in waiting], _POLL_SECONDS)
        # Capped, so that a laptop's sleep or Ctrl-Z does not count as a hang.
        waited = min(time.monotonic() - began, 5 * _POLL_SECONDS)
        for remote in waiting:
            if remote.connection in ready:
                remote.receive()
                silence[remote] = 0.0
            else:
                silence[remote] += waited
                remote.check_silence(silence[remote])
    return [call.result for call in calls]
