"""Requests to stop, which are noted when they come and honoured where it is safe."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Interrupted(BaseException):
    """Work was abandoned on request. It is no Exception, so that an environment's `except` lets it through."""


class StopRequest:
    """`signal` is the number of the signal that asked for the stop, and `reason` says more where there is more."""

    def __init__(self) -> None:
        self.signal: int | None = None
        self.reason: str | None = None

    def request(self, number: int = signal.SIGTERM, reason: str | None = None) -> None:
        if self.signal is None:
            self.signal, self.reason = number, reason

    def check(self) -> None:
        if self.signal is not None:
            raise Interrupted

    @property
    def exit_status(self) -> int:
        return 128 + (self.signal or signal.SIGTERM)


@contextmanager
def stop_on_signals() -> Iterator[StopRequest]:
    """Note SIGTERM and Ctrl-C instead of dying. A second Ctrl-C does not wait."""
    stop = StopRequest()

    def note(number: int, _frame: object) -> None:
        if number == stop.signal == signal.SIGINT:
            raise KeyboardInterrupt
        stop.request(number)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
