"""Letting MuJoCo render on a machine with no display. By itself it tries to open a window, and fails."""

import ctypes.util
import importlib.util
import os
import re
import sys
from functools import cache

_LIBRARIES = {"osmesa": "OSMesa", "egl": "EGL"}  # OSMesa comes first, since EGL may be there without a driver
_OPENGL_FAILURE = re.compile(r"OpenGL|gladLoadGL|MUJOCO_GL|\bEGL|OSMesa|GLFW")


@cache
def choose_backend() -> None:
    """Set MUJOCO_GL, unless the user has. MuJoCo and dm_control read it when they are imported."""
    has_display = sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if has_display or "MUJOCO_GL" in os.environ or not importlib.util.find_spec("mujoco"):
        return
    for backend, library in _LIBRARIES.items():
        if ctypes.util.find_library(library):
            os.environ["MUJOCO_GL"] = backend
            return


def opengl_advice(traceback: str) -> str | None:
    """What to do, if this traceback is MuJoCo's failure to get an OpenGL context."""
    if not (re.search("mujoco|dm_control", traceback) and _OPENGL_FAILURE.search(traceback)):
        return None
    return (
        f"MuJoCo found no OpenGL to render with (MUJOCO_GL is {os.environ.get('MUJOCO_GL') or 'not set'}). "
        "With no display, install OSMesa (`apt-get install libosmesa6`), and set MUJOCO_GL=osmesa or leave it unset"
    )
