"""What SAC carries from one update to the next, and its form in a checkpoint."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from seedpod_core.policy.actor import Actor
from seedpod_core.policy.archive import add_prefix, strip_prefix
from seedpod_core.policy.moments import RunningMoments
from seedpod_trainer.algorithms.base import AlgorithmState
from seedpod_trainer.networks.flat import AdamState

CRITICS = 2
CRITIC_STEPS_PER_ROUND = 2
INITIAL_TEMPERATURE = 0.01
_LARGEST_SCALED_RETURN = 10


class SacWeights(NamedTuple):
    """All that the gradient steps change, as flat arrays or tensors. The critics lie one after the other."""

    policy: AdamState
    critics: AdamState
    target_critics: Any
    log_temperature: AdamState
    """One number, or for mixed actions two: the continuous parts' and the discrete parts'."""

    @classmethod
    def untrained(cls, policy: np.ndarray, critics: np.ndarray, temperatures: int) -> Self:
        log_temperature = np.full(temperatures, math.log(INITIAL_TEMPERATURE), np.float32)
        return cls(AdamState.new(policy), AdamState.new(critics), critics, AdamState.new(log_temperature))


_OPTIMIZED = ("policy", "critics", "log_temperature")


@dataclass(frozen=True)
class SacState:
    """One policy, with what only learning needs. An update makes a new one and leaves this as it is."""

    actor: Actor
    weights: SacWeights
    returns: RunningMoments
    """Of the discounted return, whose spread scales the rewards."""
    largest_return: float

    @property
    def reward_scale(self) -> float:
        """What rewards are divided by. The second term bounds a rare reward, which adds little to the spread."""
        return max(float(np.sqrt(self.returns.variance)), self.largest_return / _LARGEST_SCALED_RETURN) or 1.0

    def encode(self) -> AlgorithmState:
        arrays = {"target_critics": self.weights.target_critics}
        for name in _OPTIMIZED:
            arrays |= add_prefix(name, getattr(self.weights, name)._asdict())
        returns = [self.returns.count, float(self.returns.mean), float(self.returns.variance)]
        return AlgorithmState({"returns": returns, "largestReturn": self.largest_return}, arrays)

    @classmethod
    def decode(cls, actor: Actor, stored: AlgorithmState) -> Self:
        optimized = {name: AdamState(**strip_prefix(name, stored.arrays)) for name in _OPTIMIZED}
        weights = SacWeights(target_critics=stored.arrays["target_critics"], **optimized)
        count, mean, variance = stored.values["returns"]
        returns = RunningMoments(count, np.asarray(mean), np.asarray(variance))
        return cls(actor, weights, returns, stored.values["largestReturn"])
