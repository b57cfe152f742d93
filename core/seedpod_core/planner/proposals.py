"""Chooses the next configuration of a grid, random or TPE search, and names it."""

import re
from collections.abc import Mapping
from random import Random
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.planner.entries import Proposed
from seedpod_core.planner.space import value_key
from seedpod_core.planner.state import LedgerState
from seedpod_core.planner.tpe import suggest

_MAX_NAME_LENGTH = 36
_MAX_SAMPLES = 50


def _abbreviate(key: str, value: Any) -> str:
    """A setting in brief: `ppo.learningRate` of 0.0003 is `lr0.0003`. A string needs no key before it."""
    if isinstance(value, str):
        return value.rpartition(":")[2][:20]
    words = re.findall(r"[A-Za-z][a-z0-9]*", key.rpartition(".")[2])
    prefix = words[0][:8] if len(words) == 1 else "".join(word[0] for word in words)
    if isinstance(value, float):
        return f"{prefix}{value:.3g}".replace("+", "")
    if isinstance(value, int):
        return f"{prefix}{value:d}"
    if isinstance(value, list) and all(isinstance(item, int) for item in value):
        return prefix + "x".join(map(str, value))
    return ""


def _slug(text: str) -> str:
    """`text` in lower-case letters, digits and dashes. A dot stays only as a decimal point."""
    without_stray_dots = re.sub(r"\.(?!\d)|(?<!\d)\.", "-", text.lower())
    return re.sub(r"[^a-z0-9.]+", "-", without_stray_dots).strip("-")


def configuration_name(index: int, parameters: Mapping[str, Any]) -> str:
    """A number, which makes it unique, then as many values as fit. Safe as a folder's name and a label's value."""
    name = f"c{index:02d}"
    for key, value in parameters.items():
        part = _slug(_abbreviate(key, value))
        longer = f"{name}-{part}"
        if part and len(longer) <= _MAX_NAME_LENGTH:
            name = longer
    return name


def proposal(state: LedgerState, index: int, parameters: dict[str, Any], **lineage: Any) -> Proposed:
    """The entry for these values. Values that do not fit together fail their own runs, and the others go on.

    `lineage` is the `parent`, `step` and `replaces` of a copy in a population.
    """
    message = None
    try:
        state.train_blocks.checked(parameters)
    except InputError as error:
        message = str(error)
    return Proposed(name=configuration_name(index, parameters), parameters=parameters, error=message, **lineage)


def _sample_untried(state: LedgerState, random: Random) -> dict[str, Any]:
    """Random values that no configuration has yet. The same values on the same seeds would only repeat runs."""
    space = state.space
    for _ in range(_MAX_SAMPLES):
        parameters = space.sample(random)
        if value_key(parameters) not in state.tried_values:
            return parameters
    if isinstance(space.size, float):  # infinite, so it cannot be listed
        return parameters
    points = (space.point(index) for index in range(space.size))
    return next(point for point in points if value_key(point) not in state.tried_values)


def propose(state: LedgerState) -> list[Proposed]:
    """The next configuration, while the search has any left."""
    search = state.spec.search
    index = len(state.configurations)
    if index >= state.space.budget:
        return []
    if search is None or search.method == "grid":
        return [proposal(state, index, state.space.point(index))]
    random = Random(f"{search.seed}:{index}")
    if search.method == "tpe":
        parameters = suggest(state, seed=int(random.random() * 2**31))
        if parameters is not None and value_key(parameters) not in state.tried_values:
            return [proposal(state, index, parameters)]
    return [proposal(state, index, _sample_untried(state, random))]
