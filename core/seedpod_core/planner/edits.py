"""Refuses an edit to an opened study if results from before and after it would not be comparable."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.planner.checks import check_study
from seedpod_core.planner.space import SearchSpace
from seedpod_core.planner.state import LedgerState
from seedpod_core.planner.train_blocks import TrainBlocks, algorithms_of, tasks_of
from seedpod_core.spec.presets import preset_for
from seedpod_core.spec.settings import differences, flatten, kind_of
from seedpod_core.spec.study import StudySpec


def _has_same_search_values(state: LedgerState, new: StudySpec) -> bool:
    """Whether the searched values differ at most in spelling, as when kubectl has read `1e-4` as text."""
    try:
        return SearchSpace(new.search, state.train_blocks).dimensions == state.space.dimensions
    except (InputError, KeyError):  # KeyError is a task that the study never had
        return False


def _search_settings(spec: StudySpec) -> dict[str, Any]:
    return flatten({"search": spec.search.plain()}) if spec.search else {}


def _refused_search_changes(state: LedgerState, new: StudySpec) -> Iterator[str]:
    before = _search_settings(state.spec)
    after = _search_settings(new)
    if before == after:
        return
    if not before or not after:
        yield "search was removed" if before else "search was added"
        return
    same_values = _has_same_search_values(state, new)
    for key in before | after:
        only_spelling = same_values and key.startswith("search.parameters.")
        if before.get(key) != after.get(key) and not only_spelling:
            yield f"{key} was {before.get(key)!r} and is now {after.get(key)!r}"


def _refused_train_changes(state: LedgerState, new: StudySpec) -> Iterator[str]:
    assert state.opened
    presets = state.opened.presets
    # A task has several names, such as `pendulum` and `Pendulum-v1`, so compare what they stand for.
    if [preset_for(task) for task in tasks_of(new)] != [preset_for(task) for task in presets]:
        yield f"train.task was {state.spec.train.task!r} and is now {new.train.task!r}"
        return
    if algorithms_of(new) != state.train_blocks.algorithms:
        yield f"train.algorithm was {state.spec.train.algorithm!r} and is now {new.train.algorithm!r}"
        return
    new_blocks = TrainBlocks(new, presets)
    for task, algorithm in product(presets, new_blocks.algorithms):
        old_train = state.train_blocks.train({"task": task, "algorithm": algorithm})
        new_train = new_blocks.train({"task": task, "algorithm": algorithm})
        for key, (before, after) in differences(old_train, new_train).items():
            adds_steps = key == "steps" and after > before
            if kind_of(key) != "operational" and not adds_steps:
                yield f"train.{key} was {before!r} and is now {after!r}"


def _refused_seed_changes(state: LedgerState, new: StudySpec) -> Iterator[str]:
    before = set(state.spec.seed_list())
    after = set(new.seed_list())
    removed = before - after
    added = after - before
    used_to_confirm = after & {run.seed for run in state.runs.values() if run.fresh}
    if removed:
        yield f"seeds no longer has {min(removed)}"
    elif added and new.search and new.search.population:
        yield "seeds has grown, and a new seed has no part in the population's lineage"
    elif used_to_confirm:
        yield f"seeds now has {min(used_to_confirm)}, which confirmed the search"


def check_edit(state: LedgerState, spec: StudySpec) -> None:
    """Raise an InputError if going on with `spec` would mix results with those of the opened study."""
    assert state.opened
    changes = list(_refused_search_changes(state, spec))
    if not changes:
        changes += _refused_train_changes(state, spec)
        changes += _refused_seed_changes(state, spec)
    if spec.code != state.spec.code:
        changes.append("the shipped code has changed")
    if changes:
        raise InputError(
            f"This change would mix results: {'; '.join(dict.fromkeys(changes))}. "
            "More seeds and more steps can be added. For anything else, start a new study with another output."
        )
    check_study(spec, state.opened.presets)
