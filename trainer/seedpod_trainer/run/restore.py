"""Load or create: what a segment starts from, according to the run's store."""

import logging
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from seedpod_core.datasets import dataset_digest
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.fine_tuning import parent_run
from seedpod_core.orders import Outcome, SegmentOrder
from seedpod_core.policy.archive import pack, unpack
from seedpod_core.runs import RunRecord, RunStore
from seedpod_core.spec.settings import differences, kind_of
from seedpod_core.spec.train import InitFrom, TrainSpec
from seedpod_core.study_output import StudyOutput
from seedpod_trainer.run.checkpoint_files import CheckpointContents
from seedpod_trainer.run.curriculum_state import CurriculumState
from seedpod_trainer.run.provenance import DEMONSTRATIONS_HASH

_log = logging.getLogger("seedpod")


@dataclass(frozen=True)
class StartingPoint:
    """Where a segment begins. The chief finds it and sends it to the other pods. The default is a new run."""

    step: int = 0
    files: dict[str, bytes] = field(default_factory=dict)
    """Those of the checkpoint to start from, if there is one."""
    source: str = ""
    """The URL of the run that the checkpoint belongs to."""
    parent_step: int | None = None
    """The checkpoint's step, if it belongs to the run in `initFrom`."""
    weights_only: bool = False
    """Whether the checkpoint's optimiser, step and wall time are left behind."""
    finished: Outcome | None = None
    """The segment's outcome, if it has been trained already."""

    @property
    def resumes(self) -> bool:
        """Whether the checkpoint is the run's own."""
        return bool(self.files) and self.parent_step is None

    @cached_property
    def checkpoint(self) -> CheckpointContents | None:
        return CheckpointContents.from_files(self.files) if self.files else None

    @property
    def curriculum(self) -> CurriculumState | None:
        """What the environments had saved. A run that takes only weights starts its curriculum anew."""
        return self.checkpoint.curriculum if self.checkpoint and not self.weights_only else None

    @property
    def seconds(self) -> float:
        """The wall time that it took to get here."""
        return self.checkpoint.seconds if self.checkpoint and not self.weights_only else 0.0

    def to_bytes(self) -> bytes:
        finished = self.finished.plain() if self.finished else None
        arrays = {name: np.frombuffer(data, np.uint8) for name, data in self.files.items()}
        return pack([self.step, self.source, self.parent_step, self.weights_only, finished], arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        (step, source, parent_step, weights_only, finished), arrays = unpack(data)
        files = {name: array.tobytes() for name, array in arrays.items()}
        return cls(step, files, source, parent_step, weights_only, Outcome.parse(finished) if finished else None)


def find_starting_point(store: RunStore, order: SegmentOrder) -> StartingPoint:
    """The segment's stored outcome, else the run's latest checkpoint, else its parent's, else nothing."""
    spec = order.train
    store.check_nothing_is_lost()
    record = store.record() if store.exists() else None
    if record:
        _refuse_another_run(store.url, record, order)
        outcome = store.result(order.until)
        may_change_steps = spec.steps >= record.train.steps or outcome is not None
        _refuse_changed_settings(store.url, record.train, spec, may_change_steps)
        if DEMONSTRATIONS_HASH in record.provenance:
            _require_same_demonstrations(store, spec)
        if store.checkpoints():
            checkpoint, files = store.load("latest")
            # A segment whose last checkpoint is lost or damaged is finished again from the one before.
            if outcome and checkpoint.step >= outcome.step:
                return StartingPoint(outcome.step, finished=outcome)
            return StartingPoint(checkpoint.step, files, store.url)
    if spec.init_from:
        start = _start_from_parent(spec.init_from, _find_parent(spec.init_from, spec, record), record)
        _require_same_demonstrations(RunStore(start.source), spec)
        return start
    return StartingPoint()


def _refuse_another_run(url: str, record: RunRecord, order: SegmentOrder) -> None:
    """A study must not train on in a folder that someone has replaced with another run's."""
    stored, ordered = record.labels, order.labels
    if stored and ordered and (stored.study, stored.run) != (ordered.study, ordered.run):
        raise InputError(
            f"{url} holds the run {stored.run} of the study {stored.study!r}. "
            "Put the right folder back, or move this one out of runs/."
        )


def _refuse_changed_settings(url: str, stored: TrainSpec, requested: TrainSpec, may_change_steps: bool) -> None:
    # The parent's URL is spelt differently inside a pod, and the run's own record says which parent it had.
    allowed = {"initFrom.run", "steps"} if may_change_steps else {"initFrom.run"}
    if stored.demonstrations and requested.demonstrations:
        allowed.add("demonstrations.data")  # a dataset may move, since its content is compared
    changes = {
        key: values
        for key, values in differences(stored, requested).items()
        if kind_of(key) != "operational" and key not in allowed
    }
    if not changes:
        return
    listed = "; ".join(f"{key} was {old!r}, now {new!r}" for key, (old, new) in changes.items())
    advice = "Leave them as they were, or train into a new place"
    if all(kind_of(key) == "tunable" for key in changes):
        advice += f", from these weights if you like, with --set initFrom.run={url}"
    raise InputError(f"{url} was started with other settings: {listed}. {advice}.")


def _require_same_demonstrations(source: RunStore, spec: TrainSpec) -> None:
    """A run that goes on from a checkpoint of `source` does not clone, so `source` must have had the same dataset."""
    if spec.demonstrations is None:
        return
    data = spec.demonstrations.data
    if source.record().provenance.get(DEMONSTRATIONS_HASH) != dataset_digest(data):
        raise InputError(
            f"demonstrations.data: {source.url} was not started from the files that are in {data}: the dataset has "
            "changed, or is another. Give the one that it started from, or train a new run without initFrom."
        )


def _find_parent(init_from: InitFrom, spec: TrainSpec, record: RunRecord | None) -> RunStore:
    study = StudyOutput(init_from.run)
    if record and record.parent and study.exists():  # its best configuration may be another by now
        return study.run(record.parent.run.rpartition("/")[2])
    return parent_run(init_from.run, spec.task, spec.seed)


def _start_from_parent(init_from: InitFrom, parent: RunStore, record: RunRecord | None) -> StartingPoint:
    # A run that died before its first checkpoint starts from the same one again, though the parent may have moved on.
    choice = record.parent.step if record and record.parent else init_from.checkpoint
    try:
        checkpoint, files = parent.load(choice)
    except InputError as error:
        raise InputError(f"initFrom: {error}") from None
    try:
        parent.pin(checkpoint.step)
    except (SeedpodError, OSError) as error:  # somebody else's run, which this user may only read
        _log.warning("the parent's checkpoint is not safe from pruning: %s", error)
    weights_only = init_from.keep == "weights"
    return StartingPoint(0 if weights_only else checkpoint.step, files, parent.url, checkpoint.step, weights_only)
