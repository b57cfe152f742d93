"""The search space: the values that each searched setting can take. A grid is indexed, and never expanded."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.planner.train_blocks import TrainBlocks, reads_setting
from seedpod_core.spec.search import Range, SearchSpec
from seedpod_core.spec.settings import flatten, setting_at, with_settings


def _round_to_six_digits(value: float) -> float:
    """This keeps names and commands readable, and hides last-digit differences between maths libraries."""
    return float(f"{value:.6g}")


@dataclass(frozen=True)
class NumericRange:
    """The numbers from `low` to `high`, both included. It is a spec's `Range` once that has been validated."""

    low: float
    high: float
    log: bool
    integer: bool

    def interpolate(self, fraction: float) -> float:
        """The value `fraction` of the way from `low` to `high`."""
        if self.log:
            log_low, log_high = math.log(self.low), math.log(self.high)
            return self.nearest(math.exp(log_low + fraction * (log_high - log_low)))
        return self.nearest(self.low + fraction * (self.high - self.low))

    def nearest(self, value: float) -> float:
        """`value`, rounded and clipped to the range."""
        if self.integer:
            return min(max(round(value), int(self.low)), int(self.high))
        return min(max(_round_to_six_digits(value), self.low), self.high)

    def sample(self, random: Random) -> float:
        """A value at random. Only `random()` is used, whose sequence Python keeps from version to version."""
        if self.integer and not self.log:
            return int(self.low) + int(random.random() * (self.high - self.low + 1))
        return self.interpolate(random.random())


Dimension = list[Any] | NumericRange
"""The values of one searched setting."""


def choose(options: Sequence[Any], random: Random) -> Any:
    """One of `options` at random. Unlike `Random.choice`, it is sure to be the same in every version of Python."""
    return options[int(random.random() * len(options))]


def sample(dimension: Dimension, random: Random) -> Any:
    """A value of `dimension` at random."""
    return dimension.sample(random) if isinstance(dimension, NumericRange) else choose(dimension, random)


def value_key(value: Any) -> str:
    """A hashable key that is equal for equal values, lists and maps included."""
    return json.dumps(value, sort_keys=True)


def combination_key(parameters: Mapping[str, Any]) -> str:
    """A `value_key` in which 1.0 is 1, as it is once the API server has stored it."""
    return value_key(json.loads(json.dumps(parameters), parse_float=_int_if_whole))


def _int_if_whole(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def contains(dimension: Dimension, value: Any) -> bool:
    """Whether `value` is one of the dimension's."""
    if not isinstance(dimension, NumericRange):
        return value in dimension
    return (
        isinstance(value, int | float)
        and dimension.low <= value <= dimension.high
        and (not dimension.integer or value % 1 == 0)
    )


def settings_under(key: str, values: list[Any] | Range) -> list[str]:
    """The settings that a searched key sets: itself, or where its values are maps, the keys inside them."""
    if isinstance(values, Range):
        return [key]
    settings = [setting for value in values for setting in flatten(with_settings({}, {key: value}))]
    return list(dict.fromkeys(settings)) or [key]


def searched_settings(search: SearchSpec | None) -> list[str]:
    """The dotted key of every setting that the search sets."""
    parameters = search.parameters if search else {}
    return [setting for key, values in parameters.items() for setting in settings_under(key, values)]


def _validated_value(train_blocks: TrainBlocks, key: str, value: Any) -> Any:
    """`value` as the `train` block reads it, so that `1e5` and `100k` are the same number of steps."""
    algorithm = train_blocks.readers_of(key)[0]
    try:
        setting: Any = train_blocks.train({"algorithm": algorithm} | {key: value}).given()
    except InputError as error:
        raise InputError(f"search.parameters.{key}: {value!r} does not fit. {error}") from None
    if key in ("task", "algorithm") or isinstance(value, Mapping | None):
        return value
    return setting_at(setting, key)


def _range_dimension(train_blocks: TrainBlocks, key: str, given: Range) -> Dimension:
    """The range itself, or its evenly spaced `points` if it asks for those."""
    low = _validated_value(train_blocks, key, given.min)
    high = _validated_value(train_blocks, key, given.max)
    setting_is_integer = isinstance(low, int)
    integer = setting_is_integer if given.integer is None else given.integer
    has_fractional_bound = integer and (low % 1 != 0 or high % 1 != 0)
    if has_fractional_bound or (setting_is_integer and not integer):
        raise InputError(f"search.parameters.{key}: whole numbers need whole bounds and `integer: true`.")
    numbers = NumericRange(low, high, log=given.scale == "log", integer=integer)
    if given.points is None:
        return numbers
    points = [numbers.interpolate(index / (given.points - 1)) for index in range(given.points)]
    return list(dict.fromkeys(points))  # rounding can make neighbours equal


def _list_dimension(train_blocks: TrainBlocks, key: str, given: list[Any]) -> Dimension:
    values = [_validated_value(train_blocks, key, value) for value in given]
    if len({value_key(value) for value in values}) < len(values):
        raise InputError(f"search.parameters.{key}: a value is listed twice. For more runs of it, raise `seeds`.")
    return values


def _dimension(train_blocks: TrainBlocks, key: str, given: list[Any] | Range) -> Dimension:
    if key == "task" and (isinstance(given, Range) or not all(isinstance(task, str) for task in given)):
        raise InputError("search.parameters.task: give a list of task names.")
    if isinstance(given, Range):
        return _range_dimension(train_blocks, key, given)
    return _list_dimension(train_blocks, key, given)


def _value_count(dimension: Dimension) -> float:
    if not isinstance(dimension, NumericRange):
        return len(dimension)
    return int(dimension.high - dimension.low) + 1 if dimension.integer else math.inf


def _combination_count(dimensions: Mapping[str, Dimension]) -> float:
    counts = [_value_count(dimension) for dimension in dimensions.values()]
    return math.inf if math.inf in counts else math.prod(counts)


def _combination(dimensions: dict[str, Dimension], index: int) -> dict[str, Any]:
    values = {}
    for key, dimension in reversed(dimensions.items()):
        index, position = divmod(index, int(_value_count(dimension)))
        values[key] = int(dimension.low) + position if isinstance(dimension, NumericRange) else dimension[position]
    return dict(reversed(values.items()))


class SearchSpace:
    """A search's parameters, each checked against the `train` block. With no search it has one, empty, point.

    A combination holds only the settings that its algorithm reads, so each algorithm has a grid of its own.
    """

    def __init__(self, search: SearchSpec | None, train_blocks: TrainBlocks) -> None:
        self.dimensions: dict[str, Dimension] = {}
        parameters = search.parameters if search else {}
        for key, given in parameters.items():
            dimension = _dimension(train_blocks, key, given)
            if search and search.method == "grid" and _value_count(dimension) == math.inf:
                raise InputError(f"search.parameters.{key}: a grid needs `points` in this range, or a list of values.")
            self.dimensions[key] = dimension
        self._grids = [self._dimensions_of(algorithm) for algorithm in train_blocks.algorithms]
        counts = [_combination_count(grid) for grid in self._grids]
        self.size = math.inf if math.inf in counts else sum(counts)
        """How many combinations there are."""
        self._requested = search.configurations if search else None
        self.budget = int(min(self.size, self._requested or self.size))
        """How many configurations the search tries. A population's copies come on top."""
        self._grid_order: Sequence[int] = range(self.budget)

    def continue_after(self, tried: Sequence[Mapping[str, Any]]) -> None:
        """Take over the configurations of the smaller search that this one has grown from."""
        if self._requested:
            outside = sum(not self._has(parameters) for parameters in tried)
            self.budget = int(min(self.size + outside, self._requested))
            return
        keys = set(map(combination_key, tried))
        untried = [index for index in range(int(self.size)) if combination_key(self.point(index)) not in keys]
        self._grid_order = [0] * len(tried) + untried
        self.budget = len(self._grid_order)

    def grid_point(self, configuration: int) -> dict[str, Any]:
        """The combination for a grid's new configuration of that number."""
        return self.point(self._grid_order[configuration])

    def _has(self, parameters: Mapping[str, Any]) -> bool:
        return any(
            grid.keys() == parameters.keys() and all(contains(grid[key], parameters[key]) for key in grid)
            for grid in self._grids
        )

    def _dimensions_of(self, algorithm: str) -> dict[str, Dimension]:
        dimensions = {key: values for key, values in self.dimensions.items() if reads_setting(algorithm, key)}
        if "algorithm" in dimensions:
            dimensions["algorithm"] = [algorithm]
        return dimensions

    def point(self, index: int) -> dict[str, Any]:
        """Combination number `index` of a finite space. The algorithm changes slowest, and the last key fastest."""
        for grid in self._grids:
            count = int(_combination_count(grid))
            if index < count:
                return _combination(grid, index)
            index -= count
        raise IndexError("the search space has no such combination")

    def sample(self, random: Random) -> dict[str, Any]:
        """A combination at random."""
        return without_unread({key: sample(dimension, random) for key, dimension in self.dimensions.items()})


def without_unread(values: dict[str, Any]) -> dict[str, Any]:
    """`values`, one for each dimension, without the settings that the algorithm among them does not read."""
    if "algorithm" not in values:
        return values
    return {key: value for key, value in values.items() if reads_setting(values["algorithm"], key)}
