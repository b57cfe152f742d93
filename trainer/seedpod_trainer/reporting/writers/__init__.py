"""Where a run's statistics go."""

from seedpod_trainer.reporting.writers.base import RunInfo, Writer
from seedpod_trainer.reporting.writers.loading import open_writers
from seedpod_trainer.reporting.writers.video import add_video

__all__ = ["RunInfo", "Writer", "add_video", "open_writers"]
