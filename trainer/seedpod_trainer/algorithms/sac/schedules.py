"""SAC's settings that change over a run. `progress` is the share of its steps that are done."""

from seedpod_core.spec.algorithms import SacSpec

_FINAL_LEARNING_RATE_SHARE = 0.1
_FIRST_HORIZON = 50
_LAST_HORIZON = 200


def learning_rate(spec: SacSpec, progress: float) -> float:
    return spec.learning_rate * (1 - (1 - _FINAL_LEARNING_RATE_SHARE) * progress)


def discount(spec: SacSpec, progress: float) -> float:
    """Gamma. Unless it is given, the horizon 1 / (1 - gamma) grows by the same factor in every update.

    A short horizon is quick to learn, but under it a policy may put off for ever what pays only much later.
    """
    if spec.discount is not None:
        return spec.discount
    return 1 - 1 / (_FIRST_HORIZON * (_LAST_HORIZON / _FIRST_HORIZON) ** progress)
