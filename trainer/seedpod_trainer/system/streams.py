"""Redirecting what is printed. It is done on file descriptors, as `contextlib.redirect_stdout` misses C's output."""

import ctypes
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO


@contextmanager
def silenced() -> Iterator[None]:
    """Discard everything written to the process's standard output and error, by C code too."""
    _flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with open(os.devnull, "wb") as sink:
            for descriptor in saved:
                os.dup2(sink.fileno(), descriptor)
        yield
    finally:
        _flush()
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


@contextmanager
def stdout_reserved() -> Iterator[TextIO]:
    """Send all that is printed, by C code too, to standard error. Yields the real standard output, for results."""
    _flush()
    real = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    try:
        yield real
    finally:
        _flush()
        os.dup2(real.fileno(), 1)
        with suppress(BrokenPipeError):
            real.close()


@contextmanager
def stdout_lines_dropped(unwanted: re.Pattern[bytes]) -> Iterator[None]:
    """Hold back what is written to standard output, and then pass on the lines that do not start with `unwanted`."""
    _flush()
    with tempfile.TemporaryFile() as captured, open(os.dup(1), "wb") as real:
        os.dup2(captured.fileno(), 1)
        try:
            yield
        finally:
            _flush()
            os.dup2(real.fileno(), 1)
            captured.seek(0)
            real.writelines(line for line in captured if not unwanted.match(line))


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()
    if os.name == "posix":
        # C buffers its own output when it goes to a pipe, and would otherwise write it after the redirection has ended.
        ctypes.CDLL(None).fflush(None)
