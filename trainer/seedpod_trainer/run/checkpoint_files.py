"""What a checkpoint holds, and its two files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from seedpod_core.policy.archive import add_prefix, pack, strip_prefix, unpack
from seedpod_core.policy.observations import Arrays
from seedpod_core.policy.snapshot import SNAPSHOT_FILE, Snapshot
from seedpod_trainer.algorithms.base import AlgorithmState

LEARNER_FILE = "learner.npz"


@dataclass(frozen=True)
class CheckpointContents:
    """The snapshot has a file of its own, so that acting never has to read the algorithm's state."""

    snapshot: Snapshot
    states: dict[str, AlgorithmState]
    """By policy."""
    seconds: float = 0.0
    """The run's wall time so far, over all its attempts."""

    def to_files(self) -> dict[str, bytes]:
        header = {"seconds": self.seconds, "policies": {name: state.values for name, state in self.states.items()}}
        arrays: Arrays = {}
        for index, state in enumerate(self.states.values()):
            arrays |= add_prefix(str(index), state.arrays)  # by position, since a policy's name may be any text
        return {SNAPSHOT_FILE: self.snapshot.to_bytes(), LEARNER_FILE: pack(header, arrays)}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        header, arrays = unpack(files[LEARNER_FILE])
        states = {
            name: AlgorithmState(values, strip_prefix(str(index), arrays))
            for index, (name, values) in enumerate(header["policies"].items())
        }
        return cls(Snapshot.from_bytes(files[SNAPSHOT_FILE]), states, header["seconds"])
