"""A process that has done a simulator's imports, and forks one for each request of `launching.ForkServer`.

It never loads a task or the user's code, so each simulator is as fresh as a new interpreter. For each it forks a
*monitor*, which forks the simulator and reports its process id, and later its exit status.
"""

import gc
import os
import signal
import socket
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

import numpy as np

from seedpod_trainer.collection.workers import process

_MAX_PATH_BYTES = 65_536


def _monitor(owner: Connection, simulator_descriptors: list[int]) -> None:
    """Returns only in the simulator."""
    process.depend_on_parent()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.environ.clear()
    os.environ.update(owner.recv())  # the trainer's own have changed since the server started, as TensorFlow sets some
    pid = os.fork()
    if not pid:
        owner.close()
        return
    for descriptor in simulator_descriptors:
        os.close(descriptor)
    with suppress(OSError):
        owner.send(pid)
        _, status = os.waitpid(pid, 0)
        owner.send(os.waitstatus_to_exitcode(status))
    os._exit(0)


def main() -> None:
    process.depend_on_parent()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that finished monitors need no waiting for
    gc.freeze()  # or each simulator's garbage collector would walk, and so copy, all that was imported
    requests = socket.socket(fileno=int(sys.argv[1]))
    while True:
        folder, descriptors, _, _ = socket.recv_fds(requests, _MAX_PATH_BYTES, maxfds=3)
        if not folder:  # the trainer has gone
            return
        if not os.fork():
            break
        for descriptor in descriptors:
            os.close(descriptor)
    requests.close()
    monitor_fd, *simulator_descriptors = descriptors
    _monitor(Connection(monitor_fd), simulator_descriptors)
    os.chdir(folder)
    np.random.seed()
    process.run(*simulator_descriptors)


if __name__ == "__main__":
    main()
