"""The learner's end of a simulator process, which never waits for a dead or hung one."""

import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from seedpod_core.errors import SeedpodError
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.batch import Pulse
from seedpod_trainer.collection.tuning import simulator_variables

_IMPORT_SECONDS = 120  # allowed on top of the time-out, until the process first answers
_POLL_SECONDS = 0.1
_STDERR = 2


class RemoteSimulator:
    """A spawned process. It is not `multiprocessing`'s, which would import the user's main script again."""

    def __init__(self, spec: TrainSpec) -> None:
        self._task, self._timeout = spec.task, spec.environment.timeout_seconds
        self._traces = tempfile.TemporaryFile()  # noqa: SIM115 - open until close()
        ours, theirs = socket.socketpair()
        with theirs:
            files = (theirs.fileno(), self._traces.fileno())
            command = [sys.executable, "-P", "-m", "seedpod_trainer.collection.process", *map(str, files)]
            self._process = subprocess.Popen(
                command, pass_fds=files, stdin=subprocess.DEVNULL, stdout=_STDERR, env=simulator_variables()
            )
        self.connection = Connection(ours.detach())
        self.connection.send((sys.path, spec))
        self._patience = self._timeout + _IMPORT_SECONDS
        self.busy = False

    def call(self, method: str, arguments: tuple[Any, ...]) -> None:
        self.busy = True
        with suppress(OSError):  # a death shows when the reply is read
            self.connection.send((method, arguments))

    def receive(self) -> Any:
        """The reply, or None for a sign of life."""
        try:
            reply = self.connection.recv()
        except (EOFError, OSError):
            status = self._process.wait()
            cause = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
            hint = ", as happens when memory runs out" if status == -signal.SIGKILL else ""
            raise self._failure(f"a process that simulates the environment {self._task} {cause}{hint}") from None
        self._patience, self.busy = self._timeout, reply is None
        if isinstance(reply, SeedpodError):
            raise reply
        return reply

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


def replies(remotes: Sequence[RemoteSimulator], pulse: Pulse) -> list[Any]:
    """Wait for each one's answer to its last call."""
    answers: dict[RemoteSimulator, Any] = {}
    silence = dict.fromkeys(remotes, 0.0)
    while waiting := [remote for remote in remotes if remote.busy]:
        pulse()
        began = time.monotonic()
        ready = wait([remote.connection for remote in waiting], _POLL_SECONDS)
        # Capped, so that a laptop's sleep or Ctrl-Z does not count as a hang.
        waited = min(time.monotonic() - began, 5 * _POLL_SECONDS)
        for remote in waiting:
            if remote.connection in ready:
                answers[remote], silence[remote] = remote.receive(), 0.0
            else:
                silence[remote] += waited
                remote.check_silence(silence[remote])
    return [answers[remote] for remote in remotes]
