"""Whether every configuration of a study fits in memory, on this machine or in its pods.

This is for a study that has not begun. One that has goes on, and a run of it that cannot fit fails by itself.
"""

import itertools
import math
from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

from seedpod_core.errors import InputError
from seedpod_core.planner.space import NumericRange, SearchSpace, choose, value_key
from seedpod_core.planner.train_blocks import TrainBlocks, freeze_presets
from seedpod_core.spec.sizes import SIZE_KEYS, MemoryEstimate, MemoryLimits
from seedpod_core.spec.study import StudySpec
from seedpod_core.spec.train import TrainSpec

# How many combinations are looked at, at the least, when a search draws its own from more than can be listed.
_SAMPLED_COMBINATIONS = 300


class _TooLarge(NamedTuple):
    combination: dict[str, Any]
    message: str


def check_memory_here(spec: StudySpec) -> list[str]:
    """Raise an InputError for a study that this machine cannot hold. Returns warnings."""
    limits = MemoryLimits.here()
    return _check(spec, lambda train: MemoryEstimate(train).require_fit(limits))


def check_pod_memory(spec: StudySpec) -> list[str]:
    """Raise an InputError for a study that `pods.memory` cannot hold. Returns warnings."""
    pods = spec.pods
    limits = MemoryLimits.of_pod(pods)
    return _check(spec, lambda train: MemoryEstimate(train, pods.count, pods.sharing).require_fit(limits))


def _check(spec: StudySpec, require_fit: Callable[[TrainSpec], None]) -> list[str]:
    train_blocks = TrainBlocks(spec, freeze_presets(spec))
    space = SearchSpace(spec.search, train_blocks)
    options = _size_options(space)
    combinations = _combinations(options, max(space.budget, _SAMPLED_COMBINATIONS))
    fitting = []
    too_large = []
    for combination in combinations:
        try:
            train = train_blocks.train(combination)
        except InputError:
            continue  # other checks report values that do not go together
        try:
            require_fit(train)
            fitting.append(combination)
        except InputError as error:
            too_large.append(_TooLarge(combination, _message(error, combination)))
    if not too_large:
        return []

    tries_all = space.budget == space.size
    if tries_all or not fitting:
        raise InputError(too_large[0].message)
    # A random search may never draw the largest combination, so only a value that fits with nothing is a mistake.
    if len(combinations) == math.prod(map(len, options.values())):
        usable = {(key, value_key(value)) for combination in fitting for key, value in combination.items()}
        for combination, message in too_large:
            if any((key, value_key(value)) not in usable for key, value in combination.items()):
                raise InputError(message)
    return [f"A configuration that the search may draw would fail. {too_large[0].message}"]


def _size_options(space: SearchSpace) -> dict[str, list[Any]]:
    """The values of each searched setting that bears on memory. A range stands for its two ends."""
    options = {}
    for key, dimension in space.dimensions.items():
        if any(f"{size_key}.".startswith(f"{key}.") for size_key in SIZE_KEYS):
            options[key] = [dimension.low, dimension.high] if isinstance(dimension, NumericRange) else dimension
    return options


def _combinations(options: dict[str, list[Any]], most: int) -> list[dict[str, Any]]:
    """All of them, or `most` drawn at random. A grid's are always all, since it has no more than its runs."""
    if math.prod(map(len, options.values())) <= most:
        return [dict(zip(options, values, strict=True)) for values in itertools.product(*options.values())]
    random = Random(0)
    return [{key: choose(values, random) for key, values in options.items()} for _ in range(most)]


def _message(error: InputError, combination: dict[str, Any]) -> str:
    if not combination:
        return str(error)
    values = ", ".join(f"{key}={value!r}" for key, value in combination.items())
    return f"{error} This is the search's configuration with {values}."
