"""PyBullet, imported and connected quietly."""

import os
import sys
from contextlib import nullcontext
from functools import cache, wraps
from typing import Any

import pybullet_data

from seedpod_core.errors import InputError
from seedpod_trainer.system.streams import silenced
from seedpod_trainer.tasks.bullet.pages import zero_pages_released

with silenced():
    import pybullet as bullet

__all__ = ["asset", "bullet", "connect", "quieten_clients", "require_display"]


@cache
def quieten_clients() -> None:
    """Spare users the `argv[0]=` that each of their own BulletClients prints. Windows keep their messages."""
    plain = bullet.connect

    @wraps(plain)
    def quiet(method: int, *args: Any, **options: Any) -> int:
        with silenced() if method == bullet.DIRECT else nullcontext():
            return plain(method, *args, **options)

    bullet.connect = quiet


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
    """A new physics client with a world of its own."""
    if window:
        require_display()
        with silenced():
            return bullet.connect(bullet.GUI)
    with zero_pages_released():
        return bullet.connect(bullet.DIRECT)
