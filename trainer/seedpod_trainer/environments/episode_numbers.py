"""Reading the numbers that an environment gives: rewards, and those in `info`."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from seedpod_core.policy.observations import MASK_KEY

_NUMBER_TYPES = (int, float, np.integer, np.floating, np.bool_)


def checked_reward(reward: Any) -> float:
    """The reward as a finite float. An array of one element is accepted."""
    if not isinstance(reward, _NUMBER_TYPES):
        if np.size(reward) != 1:
            raise ValueError(f"the reward has shape {np.shape(reward)}, but must be one number")
        reward = np.asarray(reward).item()
    if not math.isfinite(reward):
        raise ValueError(f"the reward is {reward}; NaN and infinity cannot be learned from")
    return float(reward)


def info_numbers(infos: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    """Each number in the agents' `infos`, as its mean over those that have it."""
    samples: dict[str, list[float]] = {}
    for info in infos:
        for key, value in info.items():
            number = _as_number(value)
            if number is not None and key != MASK_KEY:
                samples.setdefault(str(key), []).append(number)
    return means(samples)


def means(samples: dict[str, list[float]]) -> dict[str, float]:
    return {key: sum(values) / len(values) for key, values in samples.items()}


def _as_number(value: Any) -> float | None:
    """A value from `info` as a float, if it is one finite number or boolean, alone or in an array."""
    if not isinstance(value, _NUMBER_TYPES):
        shape = getattr(value, "shape", None)
        if not isinstance(shape, tuple) or math.prod(shape) != 1 or not hasattr(value, "item"):
            return None
        value = value.item()
    return float(value) if isinstance(value, _NUMBER_TYPES) and math.isfinite(value) else None
