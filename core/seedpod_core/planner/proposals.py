"""The next configuration of a search, and its name."""

import re
from collections.abc import Mapping
from random import Random
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.planner.entries import Proposed
from seedpod_core.planner.space import identity
from seedpod_core.planner.state import LedgerState

_LABEL_LENGTH = 32
_DRAWS = 50


def _word(key: str, value: Any) -> str:
    """`ppo.learningRate` of 0.0003 is `lr0.0003`. A text speaks for itself."""
    if isinstance(value, str):
        return value.rpartition(":")[2][:20]
    words = re.findall(r"[A-Za-z][a-z0-9]*", key.rpartition(".")[2])
    short = words[0][:8] if len(words) == 1 else "".join(word[0] for word in words)
    if isinstance(value, float):
        return f"{short}{value:.3g}".replace("+", "")
    if isinstance(value, list) and all(isinstance(item, int) for item in value):
        return short + "x".join(map(str, value))
    return f"{short}{value:d}" if isinstance(value, int) else ""


def configuration_name(index: int, parameters: Mapping[str, Any]) -> str:
    """A number, which makes it unique, then as many values as fit. Safe as a folder's name and a label's value."""
    label = f"c{index:02d}"
    for key, value in parameters.items():
        word = re.sub(r"[^a-z0-9.]+", "-", re.sub(r"\.(?!\d)|(?<!\d)\.", "-", _word(key, value).lower())).strip("-")
        if word and len(label) + len(word) < _LABEL_LENGTH + 4:
            label += f"-{word}"
    return label


def proposal(state: LedgerState, index: int, parameters: dict[str, Any], **lineage: Any) -> Proposed:
    """The entry for these values. Values that do not fit together fail their own runs, and the others go on."""
    try:
        state.train_blocks.checked(parameters)
        error = None
    except InputError as fault:
        error = str(fault)
    return Proposed(name=configuration_name(index, parameters), parameters=parameters, error=error, **lineage)


def _untried(state: LedgerState, random: Random) -> dict[str, Any]:
    """The same values on the same seeds would only repeat runs, so they are drawn again."""
    for _ in range(_DRAWS):
        if identity(parameters := state.space.draw(random)) not in state.tried:
            return parameters
    if isinstance(state.space.size, float):
        return parameters
    points = map(state.space.point, range(state.space.size))
    return next(point for point in points if identity(point) not in state.tried)


def propose(state: LedgerState) -> list[Proposed]:
    """The next configuration, while the search has any left."""
    index, search = len(state.configurations), state.spec.search
    if index >= state.space.budget:
        return []
    if search is None or search.method == "grid":
        return [proposal(state, index, state.space.point(index))]
    random = Random(f"{search.seed}:{index}")
    if search.method == "tpe":
        from seedpod_core.planner.tpe import suggest

        parameters = suggest(state, seed=int(random.random() * 2**31))
        if parameters is not None and identity(parameters) not in state.tried:
            return [proposal(state, index, parameters)]
    return [proposal(state, index, _untried(state, random))]
