"""A simulator process: it answers the calls that come over its socket, and ends when its parent does."""

import ctypes
import faulthandler
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from seedpod_core.errors import InputError, SeedpodError
from seedpod_trainer.collection.simulator import Simulator
from seedpod_trainer.environments.errors import blamed_on

HEARTBEAT_SECONDS = 0.25
_PR_SET_PDEATHSIG = 1


def serve(connection: Connection) -> None:
    """Each reply is a result or a SeedpodError. `None` in between says that the work goes on."""
    last_heartbeat = time.monotonic()

    def heartbeat() -> None:
        nonlocal last_heartbeat
        if time.monotonic() - last_heartbeat > HEARTBEAT_SECONDS:
            last_heartbeat = time.monotonic()
            connection.send(None)

    sys.path[:], spec = connection.recv()
    simulator = Simulator(spec, heartbeat)
    with suppress(EOFError, OSError):
        while True:
            method, arguments = connection.recv()
            try:
                with blamed_on(spec.task):
                    reply = getattr(simulator, method)(*arguments)
            except SeedpodError as error:
                reply = error
            connection.send(reply)
    simulator.close()


def _no_debugger() -> None:
    raise InputError("workers: breakpoint() needs the terminal. Run with --workers 0.")


def main() -> None:
    socket, traces = map(int, sys.argv[1:])
    # A signal to the whole process group must leave the learner time to save; it then closes the socket.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    faulthandler.enable(traces, all_threads=False)
    faulthandler.register(signal.SIGUSR1, traces, all_threads=False)
    if sys.platform == "linux":  # a broken socket ends it anywhere, but not while an environment hangs
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    sys.breakpointhook = _no_debugger
    serve(Connection(socket))


if __name__ == "__main__":
    main()
