"""Reading the numbers that an environment gives: rewards, and those in `info`."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from seedpod_core.policy.observations import MASK_KEY

_NUMBER_TYPES = (int, float, np.integer, np.floating, np.bool_)
_MAX_DEPTH = 8  # of dicts inside `info`, one of which may hold itself
# What vector environments add to `info` when they reset a copy.
_KEPT_FROM_LAST_STEP = ("final_obs", "final_info", "final_observation", "terminal_observation")
_SUMMARIES: dict[str, Callable[[list[float]], float]] = {"sum": math.fsum, "mean": fmean, "max": max, "min": min}


def checked_reward(reward: Any) -> float:
    """The reward as a finite float. An array of one element is accepted."""
    if not isinstance(reward, _NUMBER_TYPES):
        if np.size(reward) != 1:
            raise ValueError(f"the reward has shape {np.shape(reward)}, but must be one number")
        reward = np.asarray(reward).item()
    if not math.isfinite(reward):
        raise ValueError(f"the reward is {reward}; NaN and infinity cannot be learned from")
    return float(reward)


def info_numbers(infos: Iterable[Mapping[Any, Any]]) -> dict[str, float]:
    """Each number in the agents' `infos`, as its mean over those that have it. Nested keys are joined with `/`."""
    samples: dict[str, list[float]] = {}
    for info in infos:
        for key, number in _numbers_in(info, "", _MAX_DEPTH):
            samples.setdefault(key, []).append(number)
    return means(samples)


def _numbers_in(info: Mapping[Any, Any], prefix: str, depth: int) -> Iterator[tuple[str, float]]:
    for key, value in info.items():
        if key == MASK_KEY:
            continue
        if isinstance(value, Mapping):
            if depth and key not in _KEPT_FROM_LAST_STEP:
                yield from _numbers_in(value, f"{prefix}{key}/", depth - 1)
        elif (number := _as_number(value)) is not None:
            yield f"{prefix}{key}", number


class EpisodeInfo:
    """One agent's `info` over one episode. `metrics` are those of `environment.infoMetrics`."""

    def __init__(self, metrics: Sequence[str] = ()) -> None:
        self._metrics = metrics
        self._last: dict[Any, Any] = {}
        self._values: dict[str, list[float]] = {metric.rpartition("/")[0]: [] for metric in metrics}

    def add(self, info: Mapping[Any, Any]) -> None:
        """Take in one step's."""
        self._last.update(info)
        if self._values:
            for key, number in _numbers_in(info, "", _MAX_DEPTH):
                if key in self._values:
                    self._values[key].append(number)

    def numbers(self) -> dict[str, float]:
        """The last value of each number, and the `metrics`. Of a key that never came, only the sum is known."""
        numbers = {}
        for metric in self._metrics:
            key, _, summary = metric.rpartition("/")
            if self._values[key] or summary == "sum":
                numbers[metric] = _SUMMARIES[summary](self._values[key])
        return numbers | info_numbers([self._last])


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
