"""What PPO carries from one update to the next, and its form in a checkpoint."""

from dataclasses import dataclass

import numpy as np

from seedpod_core.policy.actor import Actor
from seedpod_core.policy.archive import nest, under
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.observations import Arrays
from seedpod_trainer.algorithms.base import LearnerState


@dataclass(frozen=True)
class PolicyState:
    """One policy, with what only learning needs. An update makes a new one and leaves this as it is."""

    actor: Actor
    value_weights: Arrays
    first_moment: np.ndarray
    """Adam's, for both networks, flat in the order of `FlatParameters`."""
    second_moment: np.ndarray
    adam_steps: int
    returns: RunningMoments
    """Of the discounted return, whose spread scales the rewards."""
    kl_penalty: float


def encode_states(states: dict[str, PolicyState]) -> LearnerState:
    """Arrays are named by their policy's position, since a policy's name may be any text."""
    policies = {}
    arrays: Arrays = {}
    for index, (name, state) in enumerate(states.items()):
        returns = [state.returns.count, float(state.returns.mean), float(state.returns.variance)]
        policies[name] = {"adamSteps": state.adam_steps, "returns": returns, "klPenalty": state.kl_penalty}
        arrays |= nest(f"{index}/value", state.value_weights)
        arrays |= nest(f"{index}/adam", {"first": state.first_moment, "second": state.second_moment})
    return LearnerState({"policies": policies}, arrays)


def decode_states(actors: dict[str, Actor], stored: LearnerState) -> dict[str, PolicyState]:
    states = {}
    for index, (name, values) in enumerate(stored.values["policies"].items()):
        count, mean, variance = values["returns"]
        states[name] = PolicyState(
            actor=actors[name],
            value_weights=under(f"{index}/value", stored.arrays),
            first_moment=stored.arrays[f"{index}/adam/first"],
            second_moment=stored.arrays[f"{index}/adam/second"],
            adam_steps=values["adamSteps"],
            returns=RunningMoments(count, np.asarray(mean), np.asarray(variance)),
            kl_penalty=values["klPenalty"],
        )
    return states
