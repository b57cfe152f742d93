"""The learner's side of a simulator process: starting it, calling it, and noticing when it dies or hangs."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

from seedpod_core.errors import SeedpodError
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.workers.launching import start_simulator
from seedpod_trainer.environments.batch import Heartbeat
from seedpod_trainer.system.source_tracking import LoadedFiles, note_loaded_elsewhere

_IMPORT_SECONDS = 120  # allowed on top of the time-out, until the process first answers
_POLL_SECONDS = 0.1


@dataclass
class SimulatorCall:
    """A call of a `Simulator` method. `result` is None until the reply has come."""

    method: str
    arguments: tuple[Any, ...]
    result: Any = None


@dataclass(frozen=True)
class SimulatorWarning:
    """A warning that was logged in a simulator process, on its way to the learner's log."""

    message: str


class RemoteSimulator:
    """A `Simulator` in a subprocess. `multiprocessing` is not used, as it would import the user's main script again."""

    def __init__(self, spec: TrainSpec, warn: Callable[[str], None], own_group: bool = False) -> None:
        """With `own_group` it leads a process group, and `close` also ends whatever the environment has started."""
        self._own_group = own_group
        self._warn = warn
        self._task = spec.task
        self._timeout = spec.environment.timeout_seconds
        self._traceback_file = tempfile.TemporaryFile()  # noqa: SIM115 - open until close()
        learner_end, simulator_end = socket.socketpair()
        with simulator_end:
            self._process = start_simulator((simulator_end.fileno(), self._traceback_file.fileno()), own_group)
        self.connection = Connection(learner_end.detach())
        self.connection.send((sys.path, spec))
        self._allowed_silence = self._timeout + _IMPORT_SECONDS
        self._pending: deque[SimulatorCall] = deque()

    @property
    def busy(self) -> bool:
        return bool(self._pending)

    def call(self, method: str, arguments: tuple[Any, ...]) -> SimulatorCall:
        """Queue a call. It is sent when the ones before it have been answered.

        If both ends sent at once, a full socket would block them for ever.
        """
        call = SimulatorCall(method, arguments)
        self._pending.append(call)
        if len(self._pending) == 1:
            self._send(call)
        return call

    def _send(self, call: SimulatorCall) -> None:
        with suppress(OSError):  # if the process has died, `receive` reports it
            self.connection.send((call.method, call.arguments))

    def receive(self) -> None:
        """Read a heartbeat, a warning, loaded files, or the oldest call's result, after which the next call is sent."""
        try:
            reply = self.connection.recv()
        except (EOFError, OSError):
            raise self._exit_error() from None
        self._allowed_silence = self._timeout
        if reply is None:
            return
        if isinstance(reply, SimulatorWarning):
            self._warn(reply.message)
            return
        if isinstance(reply, LoadedFiles):
            note_loaded_elsewhere(reply)
            return
        self._pending.popleft().result = reply
        if isinstance(reply, SeedpodError):
            raise reply
        if self._pending:
            self._send(self._pending[0])

    def raise_if_hung(self, silent_seconds: float) -> None:
        if silent_seconds > self._allowed_silence:
            self._process.send_signal(signal.SIGUSR1)
            time.sleep(0.5)  # for it to write its traceback
            raise self._error_with_traceback(
                f"the environment {self._task} hung: it did not answer for {self._timeout:g} s. "
                "If it is only slow, raise environment.timeoutSeconds"
            )

    def _exit_error(self) -> SeedpodError:
        """How the process ended."""
        status = self._process.wait()
        cause = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
        hint = ", as happens when memory runs out" if status == -signal.SIGKILL else ""
        return self._error_with_traceback(f"a process that simulates the environment {self._task} {cause}{hint}")

    def _error_with_traceback(self, message: str) -> SeedpodError:
        self._traceback_file.seek(0)
        traceback = self._traceback_file.read().decode(errors="replace")
        return SeedpodError(f"{message}.\n{traceback}".rstrip())

    def close(self) -> None:
        """An idle process closes its environments and exits; a busy one is killed."""
        self.connection.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(0 if self.busy else 5)
        finally:
            if self._own_group:
                with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for an ended group
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
            self._process.wait()
            self._traceback_file.close()


def wait_for_results(
    calls: Sequence[SimulatorCall], remotes: Sequence[RemoteSimulator], heartbeat: Heartbeat
) -> list[Any]:
    """Wait for the calls. A process that is done with its own goes on to later ones meanwhile."""
    silent_seconds = dict.fromkeys(remotes, 0.0)
    while any(call.result is None for call in calls):
        heartbeat()
        busy = [remote for remote in remotes if remote.busy]
        started = time.monotonic()
        ready = wait([remote.connection for remote in busy], _POLL_SECONDS)
        # Capped, so that a laptop's sleep or Ctrl-Z does not count as a hang.
        waited = min(time.monotonic() - started, 5 * _POLL_SECONDS)
        for remote in busy:
            if remote.connection in ready:
                remote.receive()
                silent_seconds[remote] = 0.0
            else:
                silent_seconds[remote] += waited
                remote.raise_if_hung(silent_seconds[remote])
    return [call.result for call in calls]
