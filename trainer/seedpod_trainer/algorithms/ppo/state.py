"""All that a learner carries from update to update, and its stored form."""

from dataclasses import dataclass

import numpy as np

from seedpod_core.policy.actor import Actor
from seedpod_core.policy.archive import nest, pack, under, unpack
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.observations import Arrays
from seedpod_core.policy.snapshot import SNAPSHOT_FILE, Snapshot

LEARNER_FILE = "learner.npz"


@dataclass(frozen=True)
class PolicyState:
    """One policy, with what only learning needs. Adam's moments are flat, in the order of `Parameters`."""

    actor: Actor
    value: Arrays
    first_moment: np.ndarray
    second_moment: np.ndarray
    adam_steps: int
    returns: RunningMoments
    kl_penalty: float


@dataclass(frozen=True)
class TrainingState:
    """A run after `step` steps. An update makes a new one, so an update that fails halfway spoils nothing."""

    step: int
    policies: dict[str, PolicyState]
    agents: dict[str, str]

    @property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.step, {name: state.actor for name, state in self.policies.items()}, self.agents)

    def to_files(self, seconds: float) -> dict[str, bytes]:
        """A checkpoint's files. `seconds` is the run's wall time so far."""
        numbers = {}
        arrays: Arrays = {}
        for index, (name, state) in enumerate(self.policies.items()):
            returns = [state.returns.count, float(state.returns.mean), float(state.returns.variance)]
            numbers[name] = {"adamSteps": state.adam_steps, "returns": returns, "klPenalty": state.kl_penalty}
            moments = {"first": state.first_moment, "second": state.second_moment}
            arrays |= nest(f"{index}/value", state.value) | nest(f"{index}/adam", moments)
        header = {"seconds": seconds, "policies": numbers}
        return {SNAPSHOT_FILE: self.snapshot.to_bytes(), LEARNER_FILE: pack(header, arrays)}

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> tuple["TrainingState", float]:
        """The state, and the run's wall time so far."""
        snapshot = Snapshot.from_bytes(files[SNAPSHOT_FILE])
        header, arrays = unpack(files[LEARNER_FILE])
        policies = {}
        for index, (name, numbers) in enumerate(header["policies"].items()):
            count, mean, variance = numbers["returns"]
            policies[name] = PolicyState(
                snapshot.actors[name],
                under(f"{index}/value", arrays),
                arrays[f"{index}/adam/first"],
                arrays[f"{index}/adam/second"],
                numbers["adamSteps"],
                RunningMoments(count, np.asarray(mean), np.asarray(variance)),
                numbers["klPenalty"],
            )
        return cls(snapshot.step, policies, snapshot.agents), header["seconds"]
