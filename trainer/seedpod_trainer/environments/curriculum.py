"""The hooks by which an environment or wrapper follows its training, and keeps its own state in the checkpoints."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from seedpod_core.errors import InputError

PROGRESS_HOOK = "on_training_progress"
SCORE_HOOK = "on_training_score"
SAVE_HOOK = "save_training_state"
LOAD_HOOK = "load_training_state"
HOOKS = (PROGRESS_HOOK, SCORE_HOOK, SAVE_HOOK, LOAD_HOOK)

SavedStates = dict[int, dict[str, dict[str, Any]]]
"""By the run's environment and then by layer: its `state`, and `scoreStep`, the step of the last score that it got."""

_log = logging.getLogger("seedpod")


class Score(NamedTuple):
    """The result of one evaluation."""

    step: int
    value: float


@dataclass
class Layer:
    """An environment or one of its wrappers, if it has any of the hooks."""

    copy: int
    """Its environment's position in the batch. For a layer that holds many copies, that of the first."""
    name: str
    """Its class, which is how its state is found again."""
    hooks: dict[str, Callable[..., Any]]
    score_step: int | None = None


def layers_of(chain: Iterable[Any], copy: int, before_call: Callable[[], None]) -> Iterator[Layer]:
    """The layers among an environment and its wrappers. `before_call` gives a hook its environment's random numbers."""

    def call(hook: Callable[..., Any], *arguments: Any) -> Any:
        before_call()
        return hook(*arguments)

    seen: Counter[str] = Counter()
    for each in chain:
        # Looked up on the class, or a wrapper that forwards attributes would have a hook called twice.
        hooks: dict[str, Any] = {
            hook: partial(call, getattr(each, hook)) for hook in HOOKS if hasattr(type(each), hook)
        }
        if hooks:
            name = type(each).__name__
            seen[name] += 1
            yield Layer(copy, name if seen[name] == 1 else f"{name} {seen[name]}", hooks)


class Curriculum:
    """Calls the hooks of one batch, whose first environment is the run's number `first_index`."""

    def __init__(self, layers: Iterable[Layer], first_index: int) -> None:
        self._layers = list(layers)
        self._first_index = first_index
        for layer in self._layers:
            if (SAVE_HOOK in layer.hooks) != (LOAD_HOOK in layer.hooks):
                raise InputError(f"{layer.name} has only one of {SAVE_HOOK}() and {LOAD_HOOK}(state). Give it both.")

    def tell(self, step: int, steps: int, score: Score | None = None) -> None:
        """Say that training is at `step` of `steps`, and give the score to each layer that has not had it."""
        for layer in self._layers:
            if score and SCORE_HOOK in layer.hooks and layer.score_step != score.step:
                layer.hooks[SCORE_HOOK](score.step, score.value)
                layer.score_step = score.step
            if PROGRESS_HOOK in layer.hooks:
                layer.hooks[PROGRESS_HOOK](step, steps)

    def save(self) -> SavedStates | None:
        """None unless a layer keeps state or wants scores."""
        if not any(layer.hooks.keys() & {SAVE_HOOK, SCORE_HOOK} for layer in self._layers):
            return None
        states: SavedStates = {}
        for layer in self._layers:
            if SAVE_HOOK in layer.hooks:
                saved = {"state": deepcopy(layer.hooks[SAVE_HOOK]()), "scoreStep": layer.score_step}
                states.setdefault(self._first_index + layer.copy, {}).setdefault(layer.name, saved)
        return states

    def load(self, states: SavedStates) -> None:
        """Give each layer the state that it saved."""
        without_state = set()
        for layer in self._layers:
            # With other workers, a layer that holds many copies starts at another one: take the layer that held it.
            index = self._first_index + layer.copy
            holders = [each for each in states if each <= index and layer.name in states[each]]
            if LOAD_HOOK in layer.hooks and holders:
                saved = states[max(holders)][layer.name]
                layer.hooks[LOAD_HOOK](deepcopy(saved["state"]))
                layer.score_step = saved["scoreStep"]
            elif layer.hooks.keys() & {LOAD_HOOK, SCORE_HOOK}:
                without_state.add(layer.name)
        for name in sorted(without_state):
            _log.warning(
                "%s starts over at this resume, because the checkpoint has no state of it. "
                "A class needs %s() and %s(state) for that, and must keep its name.",
                name,
                SAVE_HOOK,
                LOAD_HOOK,
            )
