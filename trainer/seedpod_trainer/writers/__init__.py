"""Where a run's statistics go."""

from seedpod_trainer.writers.choice import open_writers
from seedpod_trainer.writers.protocol import RunInfo, Writer
from seedpod_trainer.writers.video import add_video

__all__ = ["RunInfo", "Writer", "add_video", "open_writers"]
