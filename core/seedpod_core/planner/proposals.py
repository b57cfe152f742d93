"""Chooses the next configuration of a grid, random or TPE search, and checks it."""

from random import Random
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.planner.entries import Proposed
from seedpod_core.planner.names import configuration_name
from seedpod_core.planner.space import combination_key
from seedpod_core.planner.state import LedgerState
from seedpod_core.planner.tpe import suggest

_MAX_SAMPLES = 50


def proposal(state: LedgerState, index: int, parameters: dict[str, Any], **lineage: Any) -> Proposed:
    """The entry for these values. Values that do not fit together fail their own runs, and the others go on.

    `lineage` is the `parent`, `step` and `replaces` of a copy in a population.
    """
    message = None
    try:
        state.train_blocks.checked(parameters)
    except InputError as error:
        message = str(error)
    name = configuration_name(index, parameters, state.space.dimensions)
    return Proposed(name=name, parameters=parameters, error=message, **lineage)


def _sample_untried(state: LedgerState, random: Random) -> dict[str, Any]:
    """Random values that no configuration has yet. The same values on the same seeds would only repeat runs."""
    space = state.space
    for _ in range(_MAX_SAMPLES):
        parameters = space.sample(random)
        if combination_key(parameters) not in state.tried_values:
            return parameters
    if isinstance(space.size, float):  # infinite, so it cannot be listed
        return parameters
    points = (space.point(index) for index in range(space.size))
    return next(point for point in points if combination_key(point) not in state.tried_values)


def propose(state: LedgerState) -> list[Proposed]:
    """The next configuration, while the search has any left."""
    search = state.spec.search
    index = len(state.configurations)
    if index >= state.space.budget:
        return []
    if search is None or search.method == "grid":
        return [proposal(state, index, state.space.grid_point(index))]
    random = Random(f"{search.seed}:{index}")
    if search.method == "tpe":
        parameters = suggest(state, seed=int(random.random() * 2**31))
        if parameters is not None and combination_key(parameters) not in state.tried_values:
            return [proposal(state, index, parameters)]
    return [proposal(state, index, _sample_untried(state, random))]
