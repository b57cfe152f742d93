"""Requests for videos."""

from pydantic import Field

from seedpod_core.spec.base import Model, Whole
from seedpod_core.spec.train import CheckpointChoice


class StudyRenderSpec(Model):
    """Videos of a study's runs."""

    checkpoint: CheckpointChoice = "best"
    """`latest`, `best` or a step."""
    episodes: Whole = Field(1, ge=1, le=100)
    """Episodes in each video."""
    every: Whole | None = Field(None, ge=1)
    """Also make a video each time a run has trained this many more steps."""
