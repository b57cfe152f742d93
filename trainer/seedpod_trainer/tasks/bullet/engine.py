"""PyBullet, imported and connected quietly."""

import os
import sys

import pybullet_data

from seedpod_core.errors import InputError
from seedpod_trainer.system.streams import silenced

with silenced():  # it prints its build time
    import pybullet as bullet

__all__ = ["asset", "bullet", "connect", "require_display"]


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
