"""PyBullet, imported and connected quietly."""

import functools
import os
import re
import sys
from typing import Any

import pybullet_data

from seedpod_core.errors import InputError
from seedpod_trainer.system.streams import silenced, stdout_lines_dropped

with silenced():  # it prints its build time
    import pybullet as bullet

__all__ = ["asset", "bullet", "connect", "require_display"]

_ARGV_LINE = re.compile(rb"argv\[\d+\]=")
_noisy_connect = bullet.connect


@functools.wraps(_noisy_connect)
def _quiet_connect(*args: Any, **kwargs: Any) -> int:
    with stdout_lines_dropped(_ARGV_LINE):
        return _noisy_connect(*args, **kwargs)


# PyBullet prints a client's options from C, as `argv[0]=...`, and has no setting to stop it. An environment may connect
# at any time, and capturing the output of every reset and step would be slow, so the function itself is replaced.
bullet.connect = _quiet_connect


def asset(name: str) -> str:
    """The path of a model that ships with PyBullet."""
    return os.path.join(pybullet_data.getDataPath(), name)


def require_display() -> None:
    """PyBullet ends the whole process when it cannot open a window, so refuse first."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise InputError(
            "A window needs a display, and DISPLAY is not set. `seedpod render` makes a video without one."
        )


def connect(window: bool = False) -> int:
    """A new physics client with a simulation of its own."""
    if window:
        require_display()
        with silenced():
            return bullet.connect(bullet.GUI)
    return bullet.connect(bullet.DIRECT)
