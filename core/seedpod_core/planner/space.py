"""The values that a search can take. Nothing here expands a grid, so its size costs nothing to ask."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from random import Random
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.planner.train_blocks import TrainBlocks
from seedpod_core.spec.search import Range, SearchSpec


def _tidy(value: float) -> float:
    """Six digits keep names and commands readable, and hide last-digit differences between maths libraries."""
    return float(f"{value:.6g}")


@dataclass(frozen=True)
class Span:
    """A range of numbers."""

    low: float
    high: float
    log: bool
    integer: bool

    def at(self, share: float) -> float:
        """The value `share` of the way from `low` to `high`."""
        low, high = (math.log(self.low), math.log(self.high)) if self.log else (self.low, self.high)
        value = low + share * (high - low)
        return self.fit(math.exp(value) if self.log else value)

    def fit(self, value: float) -> float:
        """The nearest value of the span."""
        if self.integer:
            return min(max(round(value), int(self.low)), int(self.high))
        return min(max(_tidy(value), self.low), self.high)

    def draw(self, random: Random) -> float:
        """A value at random. Only `random()` is used, whose sequence Python keeps from version to version."""
        if self.integer and not self.log:
            return int(self.low) + int(random.random() * (self.high - self.low + 1))
        return self.at(random.random())


Dimension = list[Any] | Span


def pick(options: Sequence[Any], random: Random) -> Any:
    """One of `options`, in a way that no version of Python changes."""
    return options[int(random.random() * len(options))]


def draw(dimension: Dimension, random: Random) -> Any:
    """A value of `dimension` at random."""
    return dimension.draw(random) if isinstance(dimension, Span) else pick(dimension, random)


def identity(value: Any) -> str:
    """A key that is equal for equal values, lists and maps included."""
    return json.dumps(value, sort_keys=True)


def _as_validated(recipe: TrainBlocks, key: str, value: Any) -> Any:
    """`value` as the `train` block reads it, so that `1e5` and `100k` are the same number of steps."""
    try:
        block = recipe.train({key: value}).plain()
    except InputError as error:
        raise InputError(f"search.parameters.{key}: {value!r} does not fit. {error}") from None
    return value if key == "task" or isinstance(value, Mapping) else reduce(dict.__getitem__, key.split("."), block)


def _span(recipe: TrainBlocks, key: str, given: Range) -> Dimension:
    low, high = (_as_validated(recipe, key, bound) for bound in (given.min, given.max))
    integer = isinstance(low, int) if given.integer is None else given.integer
    if (integer and (low % 1 or high % 1)) or (isinstance(low, int) and not integer):
        raise InputError(f"search.parameters.{key}: whole numbers need whole bounds and `integer: true`.")
    span = Span(low, high, given.scale == "log", integer)
    if given.points is None:
        return span
    return list(dict.fromkeys(span.at(index / (given.points - 1)) for index in range(given.points)))


def _choices(recipe: TrainBlocks, key: str, given: list[Any]) -> Dimension:
    if key == "task" and not all(isinstance(task, str) for task in given):
        raise InputError("search.parameters.task: give a list of task names.")
    values = [_as_validated(recipe, key, value) for value in given]
    if len(set(map(identity, values))) < len(values):
        raise InputError(f"search.parameters.{key}: a value is listed twice. For more runs of it, raise `seeds`.")
    return values


def _length(dimension: Dimension) -> float:
    if isinstance(dimension, Span):
        return int(dimension.high - dimension.low) + 1 if dimension.integer else math.inf
    return len(dimension)


class Space:
    """A search's parameters, each checked against the `train` block."""

    def __init__(self, search: SearchSpec | None, recipe: TrainBlocks) -> None:
        self.dimensions: dict[str, Dimension] = {}
        for key, given in search.parameters.items() if search else ():
            if key == "task" and isinstance(given, Range):
                raise InputError("search.parameters.task: give a list of task names.")
            dimension = _span(recipe, key, given) if isinstance(given, Range) else _choices(recipe, key, given)
            if search and search.method == "grid" and _length(dimension) == math.inf:
                raise InputError(f"search.parameters.{key}: a grid needs `points` in this range, or a list of values.")
            self.dimensions[key] = dimension
        lengths = [_length(dimension) for dimension in self.dimensions.values()]
        self.size = math.inf if math.inf in lengths else math.prod(lengths)
        self.budget = int(min(self.size, (search and search.configurations) or self.size))

    def point(self, index: int) -> dict[str, Any]:
        """Combination number `index` of a finite space. The last key changes fastest."""
        values = {}
        for key, dimension in reversed(self.dimensions.items()):
            index, position = divmod(index, int(_length(dimension)))
            values[key] = int(dimension.low) + position if isinstance(dimension, Span) else dimension[position]
        return dict(reversed(values.items()))

    def draw(self, random: Random) -> dict[str, Any]:
        """A combination at random."""
        return {key: draw(dimension, random) for key, dimension in self.dimensions.items()}
