"""Studies on this machine."""

from seedpod.local.callback import RunProgress, StudyProgress
from seedpod.local.running import run
from seedpod.local.validation import validate

__all__ = ["RunProgress", "StudyProgress", "run", "validate"]
