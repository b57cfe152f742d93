"""A simulator process: it answers the calls that come over its socket, and ends when its parent does."""

import ctypes
import faulthandler
import logging
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from seedpod_core.errors import InputError, SeedpodError
from seedpod_trainer.collection.simulator import Simulator
from seedpod_trainer.collection.workers.remote import SimulatorWarning
from seedpod_trainer.environments.errors import reporting_environment_errors
from seedpod_trainer.system.source_tracking import LoadedFiles, tracking

HEARTBEAT_SECONDS = 0.25
_PR_SET_PDEATHSIG = 1


class _SendToLearner(logging.Handler):
    def __init__(self, connection: Connection) -> None:
        super().__init__(logging.WARNING)
        self._connection = connection

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._connection.send(SimulatorWarning(record.getMessage()))
        except OSError:  # the learner has finished, and the environments are being closed
            sys.stderr.write(f"{record.getMessage()}\n")


def serve(connection: Connection) -> None:
    """Run each `Simulator` method that is asked for, until the learner closes the connection.

    Each reply is a result or a SeedpodError. `None` in between is a heartbeat: the work is still going on.
    """
    last_heartbeat = time.monotonic()

    def heartbeat() -> None:
        nonlocal last_heartbeat
        if time.monotonic() - last_heartbeat > HEARTBEAT_SECONDS:
            last_heartbeat = time.monotonic()
            connection.send(None)

    learner_path, spec = connection.recv()
    sys.path[:] = learner_path  # so that the user's modules are found here too
    log = logging.getLogger("seedpod")
    log.addHandler(_SendToLearner(connection))
    log.propagate = False
    simulator = Simulator(spec, heartbeat)
    with suppress(EOFError, OSError), tracking(spec) as source_tracker:
        while True:
            method, arguments = connection.recv()
            try:
                with reporting_environment_errors(spec.task):
                    reply = getattr(simulator, method)(*arguments)
            except SeedpodError as error:
                reply = error
            if files := source_tracker.take_new():
                connection.send(LoadedFiles(files))
            connection.send(reply)
    simulator.close()


def _refuse_breakpoint() -> None:
    raise InputError("workers: breakpoint() needs the terminal. Run with --workers 0.")


def depend_on_parent() -> None:
    """End when the parent does, and not on the signals that ask it to stop."""
    # A signal to the whole process group must leave the learner time to save; it then closes the socket.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})  # the learner started this process with it blocked
    # A closed socket ends it too, but goes unnoticed while an environment hangs.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def run(socket_fd: int, traceback_fd: int) -> None:
    depend_on_parent()
    # A crash writes its traceback where the learner can read it. The learner sends SIGUSR1 to get that of a hang.
    faulthandler.enable(traceback_fd, all_threads=False)
    faulthandler.register(signal.SIGUSR1, traceback_fd, all_threads=False)
    sys.breakpointhook = _refuse_breakpoint
    serve(Connection(socket_fd))


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))
