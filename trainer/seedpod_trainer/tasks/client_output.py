"""Hiding the `argv[0]=` line that each `BulletClient` in a user's environment prints when it connects."""

import sys
from contextlib import AbstractContextManager, nullcontext

from seedpod_trainer.system.streams import stdout_line_dropped


def without_argv_lines() -> AbstractContextManager[None]:
    """For making an environment and for its first reset. Everything else that they print still shows."""
    # PyBullet prints the line from C, and has no setting to stop it.
    if "pybullet_utils.bullet_client" in sys.modules:
        return stdout_line_dropped(b"argv[0]=")
    return nullcontext()
