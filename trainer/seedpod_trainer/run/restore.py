"""Load or create: what the store says that a segment should start from."""

import logging
from dataclasses import dataclass, field

import numpy as np

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.orders import Outcome, SegmentOrder
from seedpod_core.policy.archive import pack, unpack
from seedpod_core.runs import RunStore
from seedpod_core.spec.settings import differences, kind_of
from seedpod_core.spec.train import TrainSpec


@dataclass(frozen=True)
class Opening:
    """A finished segment's outcome, or else the step to start at and the files of the checkpoint to start from."""

    finished: Outcome | None = None
    step: int = 0
    files: dict[str, bytes] = field(default_factory=dict)
    parent_step: int | None = None
    """Set if the files are those of the run in `initFrom`."""

    @property
    def resumes(self) -> bool:
        """The files are the run's own."""
        return bool(self.files) and self.parent_step is None

    def to_bytes(self) -> bytes:
        files = {name: np.frombuffer(data, np.uint8) for name, data in self.files.items()}
        return pack([self.finished and self.finished.plain(), self.step, self.parent_step], files)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Opening":
        (finished, step, parent_step), files = unpack(data)
        contents = {name: array.tobytes() for name, array in files.items()}
        return cls(finished and Outcome.parse(finished), step, contents, parent_step)


def _refuse_changes(url: str, stored: TrainSpec, asked: TrainSpec, extending: bool) -> None:
    changes = {
        key: values
        for key, values in differences(stored, asked).items()
        # The parent's place is spelt differently in a pod, and the run's own record says which parent it had.
        if kind_of(key) != "operational" and key != "initFrom.run" and not (key == "steps" and extending)
    }
    if changes:
        listed = "; ".join(f"{key} was {old!r}, now {new!r}" for key, (old, new) in changes.items())
        tunable = all(kind_of(key) == "tunable" for key in changes)
        raise InputError(
            f"{url} was started with other settings: {listed}. Leave them as they were, or train into a new place"
            + (f", from these weights if you like, with --set initFrom.run={url}." if tunable else ".")
        )


def open_run(store: RunStore, order: SegmentOrder) -> Opening:
    spec, record = order.train, store.record() if store.exists() else None
    if record:
        outcome = store.result(order.until)
        _refuse_changes(store.url, record.train, spec, spec.steps >= record.train.steps or outcome is not None)
        if outcome:
            return Opening(outcome, outcome.step)
        if store.checkpoints():
            checkpoint, files = store.load("latest")
            return Opening(None, checkpoint.step, files)
    if not spec.init_from:
        return Opening()
    try:
        choice = record.parent.step if record and record.parent else spec.init_from.checkpoint
        parent = RunStore(spec.init_from.run)
        checkpoint, files = parent.load(choice)
    except InputError as error:
        raise InputError(f"initFrom: {error}") from None
    try:
        parent.pin(checkpoint.step)
    except (SeedpodError, OSError) as error:  # somebody else's run, which this user may only read
        logging.getLogger("seedpod").warning("the parent's checkpoint is not safe from pruning: %s", error)
    return Opening(None, checkpoint.step if spec.init_from.keep == "everything" else 0, files, checkpoint.step)
