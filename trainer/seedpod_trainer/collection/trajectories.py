"""The experience of one rollout, as fixed-length arrays."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np

from seedpod_core.policy.archive import add_prefix, pack, strip_prefix, unpack
from seedpod_core.policy.observations import Arrays
from seedpod_trainer.environments.batch import Episode
from seedpod_trainer.environments.curriculum import SavedStates

# The fields of `Trajectories` that are single arrays, with slots along axis 1.
_ARRAY_FIELDS = (
    "action",
    "log_probability",
    "distribution",
    "mask",
    "reward",
    "terminated",
    "truncated",
    "valid",
    "state",
    "next_mask",
)


@dataclass(frozen=True)
class Trajectories:
    """T steps of one policy in S slots, one for each of its agents in each environment.

    Row t holds what was seen, the action taken, and what that led to.
    """

    observation: Arrays
    """Each part [T + 1, S, ...], not normalised. After an ending, the next row starts a new episode."""
    action: np.ndarray
    """[T, S, dimensions], as sampled: before scaling and clipping."""
    log_probability: np.ndarray
    """[T, S], of `action`."""
    distribution: np.ndarray
    """[T, S, parameters]: masked logits, or means followed by standard deviations (for SAC, before tanh)."""
    mask: np.ndarray
    """[T, S, options]: the options that were allowed. For Box actions it has no columns."""
    reward: np.ndarray
    """[T, S]."""
    terminated: np.ndarray
    """[T, S]: the episode really ended."""
    truncated: np.ndarray
    """[T, S]: the episode was cut off, and its true last observation is in `final`."""
    valid: np.ndarray
    """[T, S]: the slot's agent was there and acted. Where it is false, the other arrays hold padding."""
    state: np.ndarray
    """[T / sequence length, S, size]: the policy's recurrent state at the start of each sequence."""
    final: Arrays
    """Each part [truncations, ...], in the order of `numpy.nonzero(truncated)`."""
    terminal: Arrays
    """Each part [terminations, ...], in the order of `numpy.nonzero(terminated)`: the episode's last observation."""
    next_mask: np.ndarray
    """[T, S, options]: the options that were allowed after the step. After a termination it means nothing."""

    @property
    def continues(self) -> np.ndarray:
        """[T, S]: the next row belongs to the same episode."""
        return self.valid & ~self.terminated & ~self.truncated

    def next_observation(self) -> Arrays:
        """Each part [T, S, ...]: the observation that the step led to, which after an ending is the episode's last."""
        parts = {}
        for part, observation in self.observation.items():
            parts[part] = observation[1:].copy()
            parts[part][self.truncated] = self.final[part]
            parts[part][self.terminated] = self.terminal[part]
        return parts

    @classmethod
    def join(cls, pieces: Sequence["Trajectories"]) -> "Trajectories":
        """Side by side: the slots of each piece after those of the one before."""
        parts = pieces[0].observation
        return cls(
            observation={part: np.concatenate([piece.observation[part] for piece in pieces], 1) for part in parts},
            final=_interleave([piece.final for piece in pieces], [piece.truncated for piece in pieces]),
            terminal=_interleave([piece.terminal for piece in pieces], [piece.terminated for piece in pieces]),
            **{name: np.concatenate([getattr(piece, name) for piece in pieces], 1) for name in _ARRAY_FIELDS},
        )


def _interleave(last_observations: list[Arrays], endings: list[np.ndarray]) -> Arrays:
    """Several pieces' last observations as one list, ordered by time and then by slot."""
    times = np.concatenate([np.nonzero(ended)[0] for ended in endings])
    by_time = np.argsort(times, kind="stable")
    parts = last_observations[0]
    return {part: np.concatenate([piece[part] for piece in last_observations])[by_time] for part in parts}


@dataclass(frozen=True)
class Rollout:
    """What one call of the collector gathered."""

    version: int
    """The step of the snapshot that acted."""
    trajectories: dict[str, Trajectories]
    """By policy."""
    episodes: list[Episode]
    """Those that finished during the rollout."""
    seconds: dict[str, float] = field(default_factory=dict)
    """The time spent to `simulate` and to `act`. Once joined, the mean over the pieces."""
    curriculum: SavedStates | None = None
    """What the environments saved at its end, if they have a curriculum. `to_bytes` leaves it out."""

    @classmethod
    def join(cls, pieces: Sequence["Rollout"]) -> "Rollout":
        """One rollout from those that several simulators collected with the same snapshot."""
        first = pieces[0]
        if len(pieces) == 1:
            return first
        trajectories = {
            name: Trajectories.join([piece.trajectories[name] for piece in pieces]) for name in first.trajectories
        }
        episodes = [episode for piece in pieces for episode in piece.episodes]
        seconds = {part: sum(piece.seconds[part] for piece in pieces) / len(pieces) for part in first.seconds}
        states = {index: layers for piece in pieces for index, layers in (piece.curriculum or {}).items()}
        return cls(first.version, trajectories, episodes, seconds, None if first.curriculum is None else states)

    def to_bytes(self) -> bytes:
        arrays: Arrays = {}
        for index, trajectories in enumerate(self.trajectories.values()):
            arrays |= {f"{index}/{name}": getattr(trajectories, name) for name in _ARRAY_FIELDS}
            arrays |= add_prefix(f"{index}/observation", trajectories.observation)
            arrays |= add_prefix(f"{index}/final", trajectories.final)
            arrays |= add_prefix(f"{index}/terminal", trajectories.terminal)
        episodes = [asdict(episode) for episode in self.episodes]
        header = [self.version, list(self.trajectories), episodes, self.seconds]
        return pack(header, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Rollout":
        header, arrays = unpack(data)
        version, policies, episodes, seconds = header
        trajectories = {}
        for index, policy in enumerate(policies):
            trajectories[policy] = Trajectories(
                observation=strip_prefix(f"{index}/observation", arrays),
                final=strip_prefix(f"{index}/final", arrays),
                terminal=strip_prefix(f"{index}/terminal", arrays),
                **{name: arrays[f"{index}/{name}"] for name in _ARRAY_FIELDS},
            )
        return cls(version, trajectories, [Episode(**episode) for episode in episodes], seconds)
