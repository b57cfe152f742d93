"""What PPO carries from one update to the next, and its form in a checkpoint."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seedpod_core.policy.actor import Actor
from seedpod_core.policy.archive import add_prefix, strip_prefix
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.observations import Arrays
from seedpod_trainer.algorithms.base import AlgorithmState


@dataclass(frozen=True)
class PpoState:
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
    rate_factor: float
    """What the policy's learning rate is multiplied by, if that adapts."""
    normalized_value_layers: bool
    """The weights have no meaning without it, so it goes with them into a run that starts from these."""

    def encode(self) -> AlgorithmState:
        returns = [self.returns.count, float(self.returns.mean), float(self.returns.variance)]
        values = {
            "adamSteps": self.adam_steps,
            "returns": returns,
            "klPenalty": self.kl_penalty,
            "rateFactor": self.rate_factor,
            "normalizedValueLayers": self.normalized_value_layers,
        }
        moments = {"first": self.first_moment, "second": self.second_moment}
        return AlgorithmState(values, add_prefix("value", self.value_weights) | add_prefix("adam", moments))

    @classmethod
    def decode(cls, actor: Actor, stored: AlgorithmState) -> Self:
        count, mean, variance = stored.values["returns"]
        return cls(
            actor=actor,
            value_weights=strip_prefix("value", stored.arrays),
            first_moment=stored.arrays["adam/first"],
            second_moment=stored.arrays["adam/second"],
            adam_steps=stored.values["adamSteps"],
            returns=RunningMoments(count, np.asarray(mean), np.asarray(variance)),
            kl_penalty=stored.values["klPenalty"],
            rate_factor=stored.values.get("rateFactor", 1.0),
            normalized_value_layers=stored.values.get("normalizedValueLayers", False),
        )
