"""The settings that change from one update to the next. `progress` goes from 0 to 1 over the run's `steps`."""

import math

from seedpod_core.spec.algorithms import PpoSpec

CLONED_POLICY_WARMUP_UPDATES = 20


def learning_rate(spec: PpoSpec, progress: float) -> float:
    progress = min(progress, 1.0)
    factors = {"constant": 1.0, "linear": 1 - progress, "cosine": (1 + math.cos(math.pi * progress)) / 2}
    return spec.learning_rate * factors[spec.schedule]


def discount(spec: PpoSpec, progress: float) -> float:
    """Gamma. The horizon, 1 / (1 - gamma), grows by the same factor in every update."""
    inverse_growth = math.pow(spec.horizon_growth, -min(progress, 1.0))
    return spec.discount + (1 - spec.discount) * (1 - inverse_growth)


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
