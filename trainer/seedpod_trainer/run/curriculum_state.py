"""What a run keeps for its environments' curricula: their saved states, and the latest score."""

import json
from dataclasses import dataclass, field
from typing import Self

from seedpod_core.errors import InputError
from seedpod_core.policy.archive import pack, unpack
from seedpod_core.policy.observations import Arrays
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.environments.curriculum import SAVE_HOOK, SavedStates, Score

# `plain_data` brings in TensorFlow, which a run without a curriculum must not wait for before its simulators start.


@dataclass(frozen=True)
class CurriculumState:
    states: SavedStates = field(default_factory=dict)
    score: Score | None = None

    def to_bytes(self) -> bytes:
        from seedpod_trainer.algorithms.user import plain_data

        arrays: Arrays = {}
        return pack([plain_data.encode(self.states, arrays), self.score], arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        from seedpod_trainer.algorithms.user import plain_data

        (states, score), arrays = unpack(data)
        return cls(plain_data.decode(states, arrays), score and Score(*score))


def gather_states(own: SavedStates, group: Group) -> SavedStates:
    """On the chief, the states of every pod's environments."""
    _require_plain(own)
    if group.size == 1:
        return own
    pods = map(CurriculumState.from_bytes, group.gather(CurriculumState(own).to_bytes()))
    return {index: layers for pod in pods for index, layers in pod.states.items()}


def broadcast_score(score: Score | None, group: Group) -> Score | None:
    """The chief's score."""
    shared = json.loads(group.broadcast(json.dumps(score).encode()))
    return Score(*shared) if shared else None


def _require_plain(states: SavedStates) -> None:
    from seedpod_trainer.algorithms.user import plain_data

    for layers in states.values():
        for name, saved in layers.items():
            if not plain_data.is_plain(saved["state"], outermost=False):
                raise InputError(
                    f"{name}.{SAVE_HOOK}() must return plain data: numbers, text and NumPy arrays, or dicts, lists, "
                    f"tuples, sets and deques of them. It returned {saved['state']!r:.200}."
                )
