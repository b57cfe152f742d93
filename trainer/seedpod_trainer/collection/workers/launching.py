"""Starting a simulator process: in a new interpreter or, where one trainer does many runs, from a fork server."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

from seedpod_trainer.collection.workers.numpy_settings import simulator_variables

_STDERR = 2


class ForkedProcess:
    """The part of `subprocess.Popen` that a simulator's owner uses."""

    def __init__(self, monitor: Connection) -> None:
        self._monitor = monitor
        self._status: int | None = None
        self.pid: int = monitor.recv()

    def wait(self, timeout: float | None = None) -> int:
        if self._status is None:
            if not self._monitor.poll(timeout):
                raise subprocess.TimeoutExpired("simulator", timeout or 0)
            try:
                self._status = self._monitor.recv()
            except EOFError:  # the monitor was killed, which kills the simulator
                self._status = -signal.SIGKILL
            self._monitor.close()
        return self._status

    def send_signal(self, number: int) -> None:
        if self._status is None and not self._monitor.poll():
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)


class ForkServer:
    """Saves each simulator its imports, which are most of a short run's start-up. fork_server.py is the other side."""

    def __init__(self) -> None:
        variables = simulator_variables()
        self.python_path = variables.get("PYTHONPATH")
        self._socket, server_end = socket.socketpair()
        with server_end:
            self._process = _start_module("fork_server", [server_end.fileno()], variables, own_group=False)

    def fork(self, descriptors: Sequence[int], variables: dict[str, str]) -> ForkedProcess:
        """A simulator in the current folder. Raises OSError or EOFError if the server died."""
        owner_end, monitor_end = socket.socketpair()
        with monitor_end:
            socket.send_fds(self._socket, [os.getcwdb()], [monitor_end.fileno(), *descriptors])
        monitor = Connection(owner_end.detach())
        monitor.send(variables)
        return ForkedProcess(monitor)

    def close(self) -> None:
        self._socket.close()
        self._process.kill()
        self._process.wait()


_server: ForkServer | None = None


@contextmanager
def forking_simulators() -> Iterator[None]:
    """Use a server for the simulators that are started inside. Only Linux's libraries are safe to fork."""
    global _server
    if sys.platform == "linux":
        _server = ForkServer()
    try:
        yield
    finally:
        if _server:
            _server.close()
        _server = None


def start_simulator(descriptors: Sequence[int], own_group: bool) -> "ForkedProcess | subprocess.Popen[bytes]":
    """A simulator process. Shipped code changes PYTHONPATH, and so what the imports find: it gets a new interpreter."""
    variables = simulator_variables()
    if _server and not own_group and variables.get("PYTHONPATH") == _server.python_path:
        with suppress(OSError, EOFError):
            return _server.fork(descriptors, variables)
    return _start_module("process", descriptors, variables, own_group)


def _start_module(
    name: str, descriptors: Sequence[int], variables: dict[str, str], own_group: bool
) -> "subprocess.Popen[bytes]":
    """Run a module of this package, with the descriptors as its arguments."""
    command = [sys.executable, "-P", "-m", f"{__package__}.{name}", *map(str, descriptors)]
    # The process inherits the mask, so Ctrl-C cannot interrupt its imports, before it ignores the signal.
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        return subprocess.Popen(
            command,
            pass_fds=descriptors,
            stdin=subprocess.DEVNULL,
            stdout=_STDERR,
            env=variables,
            process_group=0 if own_group else None,
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
