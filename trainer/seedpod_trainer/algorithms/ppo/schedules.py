"""The settings that change from one update to the next. `progress` goes from 0 to 1 over the run's `steps`."""

import math
from typing import Any, NamedTuple

from seedpod_core.spec.algorithms import PpoSpec

CLONED_POLICY_WARMUP_UPDATES = 20

# Where `learningRate` or `discount` is not given:
_POLICY_RATE = 5e-4
_VALUE_RATE = 1e-3
_KL_PER_UPDATE = 0.03
_RATE_FACTOR_RANGE = (0.1, 5.0)
_DISCOUNT = 0.99
_HORIZON_GROWTH = 2.5


class LearningRates(NamedTuple):
    policy: Any
    value: Any


def _decay(spec: PpoSpec, progress: float) -> float:
    progress = min(progress, 1.0)
    factors = {"constant": 1.0, "linear": 1 - progress, "cosine": (1 + math.cos(math.pi * progress)) / 2}
    return factors[spec.schedule]


def learning_rates(spec: PpoSpec, progress: float, rate_factor: float) -> LearningRates:
    decay = _decay(spec, progress)
    if spec.learning_rate:
        return LearningRates(spec.learning_rate * decay, spec.learning_rate * decay)
    return LearningRates(_POLICY_RATE * rate_factor * decay, _VALUE_RATE * decay)


def adapted_rate_factor(spec: PpoSpec, progress: float, rate_factor: float, kl: float) -> float:
    """The next factor: a fifth of the way, in logarithms, to one that would meet the KL target.

    The target falls with the schedule. Under the `kl` objective it is the penalty that adapts, and not the rate.
    """
    if spec.learning_rate or spec.objective == "kl":
        return rate_factor
    shortfall = _KL_PER_UPDATE * _decay(spec, progress) / max(kl, 1e-9)
    change = min(max(shortfall, 1 / 4), 4) ** 0.2
    lowest, highest = _RATE_FACTOR_RANGE
    return min(max(rate_factor * change, lowest), highest)


def discount(spec: PpoSpec, progress: float) -> float:
    """Gamma. The horizon, 1 / (1 - gamma), grows by the same factor in every update."""
    first = _DISCOUNT if spec.discount is None else spec.discount
    growth = spec.horizon_growth * (_HORIZON_GROWTH if spec.discount is None else 1)
    inverse_growth = math.pow(growth, -min(progress, 1.0))
    return first + (1 - first) * (1 - inverse_growth)


def gae_lambda(spec: PpoSpec, continuous_actions: int) -> float:
    """The more actions there are, the noisier each one's credit is, and the more it pays to trust the values."""
    if spec.gae_lambda is not None:
        return spec.gae_lambda
    return max(0.8, 1 - 0.05 * math.sqrt(max(1, continuous_actions / 2)))


def entropy_weight(spec: PpoSpec, continuous_actions: int) -> float:
    """With no bonus, the noise shrinks around the first habit that pays. The entropy is a sum over the actions."""
    if spec.entropy_weight is not None:
        return spec.entropy_weight
    return 0.03 / max(3, continuous_actions) if continuous_actions else 0.0


def cloned_policy_share(updates: int) -> float:
    """The share of an update's change that a cloned policy takes. Advantages are noise until values are learned."""
    return min(updates / CLONED_POLICY_WARMUP_UPDATES, 1.0) ** 2


def adapted_penalty(penalty: float, kl: float, target: float) -> float:
    """The next weight of the KL penalty (Hafner et al. 2017), kept within bounds from which it can come back."""
    if kl > 1.3 * target:
        penalty *= 1.5
    elif kl < 0.7 * target:
        penalty *= 1 / 1.5
    return min(max(penalty, 1e-6), 1e6)


def log_std_drop(spec: PpoSpec, share_of_run: float) -> float:
    """How far the logarithm of the noise falls in an update that covers this share of the run."""
    return math.log(spec.noise_decay) * min(share_of_run, 1)
