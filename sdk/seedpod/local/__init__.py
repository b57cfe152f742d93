"""Studies on this machine."""

from seedpod.local.progress import RunProgress, StudyProgress
from seedpod.local.running import run, validate

__all__ = ["RunProgress", "StudyProgress", "run", "validate"]
