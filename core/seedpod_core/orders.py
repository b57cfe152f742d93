"""What a job is asked to do, and what it answers. The local runner and the operator send the same orders."""

from typing import Annotated, Any, Literal

from pydantic import Field

from seedpod_core.spec.base import Model
from seedpod_core.spec.pods import DEFAULT_SHARING, Sharing
from seedpod_core.spec.train import CheckpointChoice, TrainSpec

RUNS_PER_RENDER = 8  # they share the cost of starting the job


class Code(Model):
    """A folder of the user's, stored under the study's output by its content hash."""

    digest: str = Field(pattern=r"^[0-9a-f]{64}$")
    """The SHA-256 of the archive."""
    requirements: list[str] = []
    """Extra pip requirements."""


class RunLabels(Model):
    """Where a run belongs in its study."""

    study: str
    run: str
    configuration: str
    parameters: dict[str, Any] = {}


class SegmentOrder(Model):
    """Train the run at `output` until step `until`, then exit. Repeating it only reports its result again."""

    kind: Literal["segment"] = "segment"
    output: str
    train: TrainSpec
    until: int
    labels: RunLabels | None = None
    code: Code | None = None
    sharing: Sharing = DEFAULT_SHARING


class RenderOrder(Model):
    """Make a video of each of `runs`, into that run's own folder."""

    kind: Literal["render"] = "render"
    runs: list[str]
    checkpoint: CheckpointChoice = "best"
    episodes: int = 1
    trust_code: bool = True


Order = Annotated[SegmentOrder | RenderOrder, Field(discriminator="kind")]


class Outcome(Model):
    """How a job ended. It fits a pod's 4 KB termination message."""

    status: Literal["complete", "interrupted", "failed", "invalid"]
    """`invalid` is bad input, which no retry can mend. `interrupted` is a signal or a lost peer."""
    step: int = 0
    score: float | None = None
    seconds: float = 0.0
    error: str | None = None


class Progress(Model):
    """One line of a job's standard output."""

    kind: Literal["progress"] = "progress"
    step: int
    until: int
    score: float | None = None
    steps_per_second: float = 0.0
