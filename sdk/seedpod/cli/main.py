"""The entry point of the `seedpod` command: how errors and Ctrl-C become exit statuses.

It imports next to nothing until Ctrl-C is taken care of. The commands are in `app.py`.
"""

import os
import signal
import sys
from typing import Any

from seedpod_core.errors import SeedpodError, out_of_memory

_INTERRUPTED_STATUS = 128 + signal.SIGINT


class _CtrlC:
    """Ends the command quietly, also when a library turns the KeyboardInterrupt into another error or drops it."""

    def __enter__(self) -> None:
        self._pressed = False
        self._previous_hook = sys.unraisablehook
        self._previous_handler = signal.getsignal(signal.SIGINT)
        if self._previous_handler is signal.default_int_handler:  # a background job keeps ignoring it
            signal.signal(signal.SIGINT, self._handle)
            sys.unraisablehook = self._deliver_again

    def _handle(self, _number: int, _frame: object) -> None:
        self._pressed = True
        raise KeyboardInterrupt

    def _deliver_again(self, unraisable: Any) -> None:
        """Python prints and forgets an exception in a finaliser or a weak reference's callback, which imports run."""
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            import threading

            threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
        else:
            self._previous_hook(unraisable)

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        signal.signal(signal.SIGINT, self._previous_handler)
        sys.unraisablehook = self._previous_hook
        # An extension module that is interrupted while it loads raises ImportError.
        if isinstance(error, KeyboardInterrupt) or (self._pressed and isinstance(error, Exception)):
            sys.exit(_INTERRUPTED_STATUS)


def main() -> None:
    """Run the command line."""
    try:
        with _CtrlC():
            from seedpod.cli.app import run_command

            run_command()
    except MemoryError as error:
        _exit_with(out_of_memory(error))
    except SeedpodError as error:
        _exit_with(error)


def _exit_with(error: SeedpodError) -> None:
    print(f"error: {error}", file=sys.stderr)
    sys.exit(error.exit_status)


def __getattr__(name: str) -> Any:
    """`app`, the Typer application, which is imported only when it is asked for."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from seedpod.cli.app import app

    return app
