"""What a checkpoint holds, and its two files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from seedpod_core.policy.archive import pack, unpack
from seedpod_core.policy.snapshot import SNAPSHOT_FILE, Snapshot
from seedpod_trainer.algorithms.base import LearnerState

LEARNER_FILE = "learner.npz"


@dataclass(frozen=True)
class CheckpointContents:
    """The snapshot has a file of its own, so that acting never has to read the learner's state."""

    snapshot: Snapshot
    state: LearnerState
    seconds: float
    """The run's wall time so far, over all its attempts."""

    def to_files(self) -> dict[str, bytes]:
        header = {"seconds": self.seconds, **self.state.values}
        return {SNAPSHOT_FILE: self.snapshot.to_bytes(), LEARNER_FILE: pack(header, self.state.arrays)}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        values, arrays = unpack(files[LEARNER_FILE])
        seconds = values.pop("seconds")
        return cls(Snapshot.from_bytes(files[SNAPSHOT_FILE]), LearnerState(values, arrays), seconds)
