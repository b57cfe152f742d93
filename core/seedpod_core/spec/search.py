"""Which settings a study tries, and how it spends its steps on them.

A configuration is one choice of a value for each searched setting. It is trained once for each seed.
"""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from seedpod_core.spec.base import Integer, Model, Number
from seedpod_core.spec.settings import canonical_key, kind_of

MAX_RUNS = 2_000
_MAX_PARAMETERS = 32


class Range(Model):
    """The numbers between two bounds, which are included."""

    min: Number
    """The lowest value."""
    max: Number
    """The highest value."""
    scale: Literal["linear", "log"] = "linear"
    """`log` spreads values evenly over orders of magnitude."""
    integer: bool | None = None
    """Take whole numbers only. By default this follows the setting's type, and is false for arguments."""
    points: Integer | None = Field(None, ge=2, le=MAX_RUNS)
    """Take only this many evenly spread values. A grid needs it, unless the range is of whole numbers."""

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.min >= self.max or not math.isfinite(self.max - self.min):
            raise ValueError(f"min ({self.min:g}) must be below max ({self.max:g}), by a finite amount")
        if self.scale == "log" and self.min <= 0:
            raise ValueError("a log scale needs a min above 0")
        return self


class HalvingSpec(Model):
    """Asynchronous successive halving: at each rung, only the best configurations go on."""

    grace_steps: Integer = Field(ge=1)
    """Steps that every configuration gets. This is the first rung."""
    factor: Integer = Field(3, ge=2, le=16)
    """One configuration in this many passes a rung, and the next rung is this many times further."""


class PopulationSpec(Model):
    """Population-based training: weak configurations are replaced by changed copies of strong ones."""

    interval_steps: Integer = Field(ge=1)
    """Steps between rounds of replacement."""
    fraction: Number = Field(0.25, gt=0, le=0.5)
    """The share that is replaced in each round, and the share at the top that is copied."""
    resample: Number = Field(0.2, ge=0, le=1)
    """The chance that a copy draws a setting afresh, where it would otherwise move it a little."""


class ConfirmSpec(Model):
    """Train the best configurations again, on seeds that the search never saw."""

    top: Integer = Field(1, ge=1, le=100)
    """How many configurations, for each task."""
    seeds: Integer = Field(5, ge=1, le=MAX_RUNS)
    """Fresh seeds for each."""


def flatten_parameters(block: Mapping[Any, Any], prefix: str = "") -> list[tuple[str, Any]]:
    """Each searched setting by its dotted camelCase key, also where it was written as nested blocks."""
    pairs = []
    for key, value in block.items():
        is_nested_block = isinstance(value, Mapping) and value and value.keys().isdisjoint(Range.model_fields)
        if is_nested_block:
            pairs += flatten_parameters(value, f"{prefix}{key}.")
        else:
            pairs.append((canonical_key(f"{prefix}{key}"), value))
    return pairs


def _parse_list_or_range(key: str, values: Any) -> list[Any] | Range:
    if isinstance(values, Range):
        return values
    if isinstance(values, list | tuple) and values:
        return list(values)
    if not isinstance(values, Mapping):
        raise ValueError(f"{key}: give a list of values, or a range such as {{min: 1e-4, max: 1e-2, scale: log}}")
    try:
        return Range.model_validate(values)
    except ValidationError as error:
        details = error.errors()[0]
        path = ".".join((key, *map(str, details["loc"])))
        problem = details["msg"].removeprefix("Value error, ")
        raise ValueError(f"{path}: {problem}") from None


class SearchSpec(Model):
    """The configurations to compare."""

    method: Literal["grid", "random", "tpe"] = "grid"
    """How configurations are chosen: every combination, at random, or by Optuna's TPE from the scores so far."""
    parameters: dict[str, list[Any] | Range] = Field(min_length=1, max_length=_MAX_PARAMETERS)
    """Dotted keys of the `train` block, each with a list of values or a range: `min`, `max`, `scale`, `points`."""
    configurations: Integer | None = Field(None, ge=1)
    """How many configurations `random` and `tpe` try."""
    seed: Integer = Field(0, ge=0, lt=2**31)
    """The seed of the search's own choices."""
    halving: HalvingSpec | None = None
    """Stop weak configurations early."""
    population: PopulationSpec | None = None
    """Replace weak configurations with changed copies of strong ones."""

    @field_validator("parameters", mode="before")
    @classmethod
    def _normalize_parameters(cls, given: Any) -> Any:
        """Keys are sorted, because the API server keeps no order and a grid must be the same in both places."""
        if not isinstance(given, Mapping):
            return given
        pairs = sorted(flatten_parameters(given), key=lambda pair: pair[0])
        if len(pairs) > _MAX_PARAMETERS:
            raise ValueError(f"{len(pairs):,} settings are searched, and at most {_MAX_PARAMETERS} can be")
        for index, (key, _) in enumerate(pairs):
            for other, _ in pairs[:index]:
                if key == other or key.startswith(f"{other}."):
                    raise ValueError(f"{key} is searched twice (also as {other}). Keep one of them")
        return {key: _parse_list_or_range(key, values) for key, values in pairs}

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if "seed" in self.parameters:
            raise ValueError("the seed is not searched: every configuration runs on all of `seeds`")
        if self.method == "grid" and self.configurations:
            raise ValueError("a grid tries every combination. Remove `configurations`, or use method: random")
        if self.method != "grid" and not self.configurations:
            raise ValueError(f"method {self.method} needs `configurations`: how many to try")
        if self.halving and self.population:
            raise ValueError("choose one of `halving` and `population`")
        if (self.halving or self.population) and "steps" in self.parameters:
            raise ValueError("`halving` and `population` compare at equal steps, so `steps` cannot be searched")
        if "evaluation.opponent" in self.parameters:
            raise ValueError("scores against different opponents cannot be compared. Remove evaluation.opponent")
        if self.population:
            self._check_population()
        return self

    def _check_population(self) -> None:
        if self.method == "tpe":
            raise ValueError("a population starts all at once, with no scores for tpe. Use grid or random")
        for key in self.parameters:
            if key in ("task", "evaluation", "evaluation.objective", "evaluation.goal"):
                raise ValueError(f"a population's scores must be comparable, so {key} cannot be searched")
        if not any(kind_of(key) == "tunable" for key in self.parameters):
            raise ValueError("a population needs a setting that a copy can change, such as ppo.learningRate")
