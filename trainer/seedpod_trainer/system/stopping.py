"""A request to stop, which is noted when it comes and acted on where that is safe."""

import signal


class Interrupted(BaseException):
    """Work was abandoned on request. It is not an Exception, so that an environment's `except` lets it through."""


class StopRequest:
    """Whether the process has been asked to stop. Only the first request counts."""

    def __init__(self) -> None:
        self.signal: int | None = None
        """The number of the signal that asked for the stop, once one has."""
        self.reason: str | None = None
        """Why, if it was something other than a signal, such as a lost peer."""

    def request(self, number: int = signal.SIGTERM, reason: str | None = None) -> None:
        if self.signal is None:
            self.reason = reason
            self.signal = number

    def check(self) -> None:
        """Raise Interrupted if a stop has been requested."""
        if self.signal is not None:
            raise Interrupted(self.reason or "")

    @property
    def exit_status(self) -> int:
        return 128 + (self.signal or signal.SIGTERM)
