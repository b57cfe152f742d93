"""What a checkpoint holds, and its files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from seedpod_core.policy.archive import add_prefix, pack, strip_prefix, unpack
from seedpod_core.policy.observations import Arrays
from seedpod_core.policy.snapshot import SNAPSHOT_FILE, Snapshot
from seedpod_core.spec.algorithms import DEFAULT_ALGORITHM
from seedpod_trainer.algorithms.base import AlgorithmState
from seedpod_trainer.run.curriculum_state import CurriculumState
from seedpod_trainer.run.replay_storage import Chunk

LEARNER_FILE = "learner.npz"
CURRICULUM_FILE = "curriculum.npz"


@dataclass(frozen=True)
class CheckpointContents:
    """The snapshot has a file of its own, so that acting never has to read the algorithm's state."""

    snapshot: Snapshot
    states: dict[str, AlgorithmState]
    """By policy."""
    algorithm: str
    seconds: float = 0.0
    """The run's wall time so far, over all its attempts."""
    replay: dict[str, list[Chunk]] = field(default_factory=dict)
    """The chunks of each replay buffer, by `POLICY/BUFFER`."""
    curriculum: CurriculumState | None = None
    """Only if the environments have one."""

    @property
    def chunk_names(self) -> list[str]:
        return [chunk.name for chunks in self.replay.values() for chunk in chunks]

    def to_files(self) -> dict[str, bytes]:
        values = {name: state.values for name, state in self.states.items()}
        header: dict[str, Any] = {"seconds": self.seconds, "policies": values}
        if self.algorithm != DEFAULT_ALGORITHM:
            header |= {"algorithm": self.algorithm, "replay": self.replay}
        arrays: Arrays = {}
        for index, state in enumerate(self.states.values()):
            arrays |= add_prefix(str(index), state.arrays)  # by position, since a policy's name may be any text
        files = {SNAPSHOT_FILE: self.snapshot.to_bytes(), LEARNER_FILE: pack(header, arrays)}
        if self.curriculum:
            files[CURRICULUM_FILE] = self.curriculum.to_bytes()
        return files

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        header, arrays = unpack(files[LEARNER_FILE])
        states = {
            name: AlgorithmState(values, strip_prefix(str(index), arrays))
            for index, (name, values) in enumerate(header["policies"].items())
        }
        replay = {key: [Chunk(*chunk) for chunk in chunks] for key, chunks in header.get("replay", {}).items()}
        algorithm = header.get("algorithm", DEFAULT_ALGORITHM)
        curriculum = CurriculumState.from_bytes(files[CURRICULUM_FILE]) if CURRICULUM_FILE in files else None
        return cls(Snapshot.from_bytes(files[SNAPSHOT_FILE]), states, algorithm, header["seconds"], replay, curriculum)
