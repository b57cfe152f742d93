"""Turning SIGTERM and Ctrl-C into a stop request."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from seedpod_trainer.system.stopping import Interrupted, StopRequest


@contextmanager
def stop_on_signals() -> Iterator[StopRequest]:
    """Note SIGTERM and Ctrl-C instead of dying, so that the run can save first. A second Ctrl-C does not wait."""
    stop = StopRequest()

    def handle(number: int, _frame: object) -> None:
        if number == signal.SIGINT and stop.signal == signal.SIGINT:
            raise KeyboardInterrupt
        stop.request(number)

    previous_handlers = {}
    if threading.current_thread() is threading.main_thread():  # no other thread may set a handler
        previous_handlers = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


@contextmanager
def cleaning_up_on_sigterm() -> Iterator[None]:
    """For work with nothing to save: SIGTERM still ends the process at once, but first lets `finally` blocks run."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def handle(_number: int, _frame: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # `timeout` sends it twice
        raise Interrupted

    signal.signal(signal.SIGTERM, handle)
    try:
        yield
    finally:
        if signal.signal(signal.SIGTERM, signal.SIG_DFL) == signal.SIG_IGN:
            signal.raise_signal(signal.SIGTERM)
