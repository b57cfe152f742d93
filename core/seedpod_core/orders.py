"""The messages between a job and whoever started it: the local runner or the operator.

A job is one trainer process, or one group of pods. It is given an order, prints its progress, and ends with an outcome.
"""

from typing import Annotated, Any, Literal

from pydantic import Field, SerializerFunctionWrapHandler, field_serializer, model_serializer

from seedpod_core.spec.base import Model
from seedpod_core.spec.code import Code
from seedpod_core.spec.pods import DEFAULT_SHARING, Sharing
from seedpod_core.spec.train import CheckpointChoice, TrainSpec

RUNS_PER_RENDER = 8  # the most runs in one render order, which share the cost of starting a job
_AUTOMATIC = {
    "network": ["activation"],
    "ppo": ["rolloutSteps", "learningRate", "discount", "gaeLambda", "entropyWeight"],
}


class RunLabels(Model):
    """Where a run belongs in its study."""

    study: str
    run: str
    configuration: str
    parameters: dict[str, Any] = {}
    redone: int = 0
    """How many earlier trainings of the run have been set aside."""

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """An older image could not read `redone`."""
        return {key: value for key, value in serialize(self).items() if key != "redone" or self.redone}


class SegmentOrder(Model):
    """Train one segment of the run at `output`: from its latest checkpoint until step `until`.

    Repeating a finished order only reports its outcome again.
    """

    kind: Literal["segment"] = "segment"
    output: str
    train: TrainSpec
    until: int
    labels: RunLabels | None = None
    code: Code | None = None
    sharing: Sharing = DEFAULT_SHARING

    @field_serializer("train", mode="wrap")
    def _without_automatic_settings(self, train: TrainSpec, serialize: SerializerFunctionWrapHandler) -> Any:
        """An older image would refuse these defaults. Left out, they get that image's own."""
        block = serialize(train)
        for name, keys in _AUTOMATIC.items():
            for key in keys:
                if key in block.get(name, {}) and block[name][key] is None:
                    del block[name][key]
        return block


class RenderOrder(Model):
    """Make a video of each of `runs`, into that run's own folder."""

    kind: Literal["render"] = "render"
    runs: list[str]
    checkpoint: CheckpointChoice = "best"
    episodes: int = 1
    trust_code: bool = True
    seed: int | None = None
    settings: dict[str, Any] = {}

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """An older image refuses an order with a key that it lacks."""
        unused = {"seed": self.seed is None, "settings": not self.settings}
        return {key: value for key, value in serialize(self).items() if not unused.get(key)}


class PackOrder(Model):
    """Carry out several segment orders in turn. Each has its own variable, since Linux limits a variable's size."""

    kind: Literal["pack"] = "pack"
    variables: list[str]


Order = Annotated[SegmentOrder | RenderOrder | PackOrder, Field(discriminator="kind")]


class VideoFailure(Model):
    """Why one run of a render order got no video."""

    index: int
    """The run's position in the order. A URL could be too long for the outcome."""
    error: str
    invalid: bool = False
    """Whether the cause is bad input, which no retry can fix."""


class Outcome(Model):
    """How a job ended. It fits a pod's 4 KB termination message."""

    status: Literal["complete", "interrupted", "failed", "invalid"]
    """`invalid` is bad input, which no retry can fix. `interrupted` is a signal or a lost peer."""
    step: int = 0
    score: float | None = None
    seconds: float = 0.0
    error: str | None = None
    video_failures: list[VideoFailure] = []
    """If a render job lists any, its other runs have their videos. If it fails and lists none, no run is known to."""
    runs: list["Outcome"] = []
    """For a pack, the outcome of each order that has had its turn. One that was cut short is `interrupted`."""

    @model_serializer(mode="wrap")
    def _without_empty_lists(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """An older operator, or an older seedpod that opens the run, refuses an outcome with a key that it lacks."""
        fields = serialize(self)
        return {key: value for key, value in fields.items() if value != []}


class Progress(Model):
    """One line of a job's standard output."""

    kind: Literal["progress"] = "progress"
    step: int
    until: int
    score: float | None = None
    steps_per_second: float = 0.0


class RunProgress(Progress):
    """The same line as a pod's log has it. The pod of a pack names the run."""

    run: str | None = None
