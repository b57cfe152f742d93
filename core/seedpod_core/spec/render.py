"""Requests for videos: a study's `render` block, and the Render resource."""

from typing import Any, Self

from pydantic import Field, model_validator

from seedpod_core.spec.base import Integer, Model
from seedpod_core.spec.pods import Name, PodsSpec
from seedpod_core.spec.train import CheckpointChoice, Seed
from seedpod_core.store.schemes import check_no_keys_in_env, is_remote, remote_prefixes


class StudyRenderSpec(Model):
    """Videos of a study's runs."""

    checkpoint: CheckpointChoice = "best"
    """`latest`, `best` or a step."""
    episodes: Integer = Field(1, ge=1, le=100)
    """Episodes in each video."""
    every: Integer | None = Field(None, ge=1)
    """Also make a video each time a run has trained this many more steps."""


class RenderSpec(Model):
    """Videos of some runs, or of a whole study. Each goes into its run's own folder."""

    study: Name | None = None
    """A Study in the same namespace. It may still be training."""
    runs: list[str] = Field([], max_length=500)
    """With `study`, names of its runs; by default all that have started. Without, the URLs of runs."""
    checkpoint: CheckpointChoice = "best"
    """`latest`, `best` or a step."""
    episodes: Integer = Field(1, ge=1, le=100)
    """Episodes in each video."""
    seed: Seed | None = None
    """The seed of the first episode. By default, that of the evaluation's first."""
    settings: dict[str, Any] = {}
    """Dotted keys of the task, the environment or the evaluation, with values that replace the run's own."""
    trust_code: bool = False
    """Run the code that the runs name or carry. `study` implies it."""
    pods: PodsSpec | None = None
    """The pod that renders. By default, the study's settings."""

    @model_validator(mode="after")
    def _check_runs(self) -> Self:
        if self.study is None and not self.runs:
            raise ValueError("give study, or runs with the URL of each run")
        for run in self.runs:
            if self.study is None and not is_remote(run):
                raise ValueError(f"runs: {run!r} is not a {remote_prefixes()} URL. To use runs' names, give study too")
        check_no_keys_in_env(self.runs, self.pods.env if self.pods else ())
        return self
