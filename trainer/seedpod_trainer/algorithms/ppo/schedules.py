"""What changes from update to update."""

import math

from seedpod_core.spec.train import PpoSpec


def learning_rate(spec: PpoSpec, progress: float) -> float:
    """At `progress` from 0 to 1 through the whole run, whatever its restarts and segments."""
    progress = min(progress, 1.0)
    share = {"constant": 1.0, "linear": 1 - progress, "cosine": (1 + math.cos(math.pi * progress)) / 2}
    return spec.learning_rate * share[spec.schedule]


def discount(spec: PpoSpec, progress: float) -> float:
    """Gamma at `progress`. The horizon grows by the same share in every update."""
    return spec.discount + (1 - spec.discount) * (1 - math.pow(spec.horizon_growth, -min(progress, 1.0)))


def adapted_penalty(penalty: float, divergence: float, target: float) -> float:
    """Hafner et al. 2017's rule, within bounds from which the penalty can come back."""
    factor = 1.5 if divergence > 1.3 * target else 1 / 1.5 if divergence < 0.7 * target else 1.0
    return min(max(penalty * factor, 1e-6), 1e6)


def log_std_drop(spec: PpoSpec, share: float) -> float:
    """How far the logarithm of the noise falls in an update that is this share of the run."""
    return math.log(spec.noise_decay) * min(share, 1)
