"""Refuses an edit to an opened study if results from before and after it would not be comparable."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.planner.checks import check_grown_size, check_study, check_value_count
from seedpod_core.planner.growth import is_part_of, with_newly_searched
from seedpod_core.planner.space import SearchSpace
from seedpod_core.planner.state import LedgerState
from seedpod_core.planner.train_blocks import TrainBlocks, added_presets, tasks_of
from seedpod_core.planner.unused_settings import check_search_has_effect
from seedpod_core.spec.presets import preset_for
from seedpod_core.spec.settings import differences, flatten, kind_of
from seedpod_core.spec.study import StudySpec


class _Edit:
    """A new spec for an opened study, with the blocks and the search space that it would have."""

    def __init__(self, state: LedgerState, spec: StudySpec) -> None:
        self.state = state
        self.spec = spec
        self.added_presets = added_presets(state.presets, spec)
        self.presets = state.presets | self.added_presets
        self.blocks = TrainBlocks(spec, self.presets)

    @cached_property
    def space(self) -> SearchSpace:
        return SearchSpace(self.spec.search, self.blocks)

    @property
    def changes_search(self) -> bool:
        """Whether by more than spelling, as when kubectl has read `1e-4` as text."""
        old = self.state
        return (
            self.space.dimensions != old.space.dimensions
            or self.space.budget != SearchSpace(old.spec.search, old.train_blocks).budget
        )

    def completed(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return with_newly_searched(parameters, self.state.train_blocks, self.state.space, self.space)


def _search_settings(spec: StudySpec) -> dict[str, Any]:
    return flatten({"search": spec.search.plain()}) if spec.search else {}


def _refused_task_changes(edit: _Edit) -> Iterator[str]:
    """Tasks and algorithms come first, since nothing else can be compared without them."""
    old, new = edit.state, edit.spec
    if new.search and "task" in new.search.parameters:
        for task in old.presets:
            if task not in tasks_of(new):
                yield f"search.parameters.task must keep {task!r}"
    # A task has several names, such as `pendulum` and `Pendulum-v1`, so compare what they stand for.
    elif [preset_for(new.train.task)] != [preset_for(task) for task in old.presets]:
        yield f"train.task was {', '.join(map(repr, old.presets))} and is now {new.train.task!r}"
    if not set(old.train_blocks.algorithms) <= set(edit.blocks.algorithms):
        before, after = (", ".join(map(repr, blocks.algorithms)) for blocks in (old.train_blocks, edit.blocks))
        yield f"train.algorithm was {before} and is now {after}"
    inherits = new.train.init_from and new.train.init_from.inherit
    if edit.added_presets and old.opened and (old.opened.parents or inherits):
        yield "a new task or algorithm has no parent, since those were chosen when the study began"


def _refused_search_changes(edit: _Edit) -> Iterator[str]:
    old, new = edit.state, edit.spec
    if old.spec.search == new.search:
        return
    if new.search is None:
        yield "search was removed"
        return
    before, after = _search_settings(old.spec), _search_settings(new)
    fixed = ["search.halving", "search.population"]
    if new.search.population:
        fixed += ["search.method", "search.seed"]
        if edit.changes_search:
            yield "search has changed, and a population's members must all start together"
    for key in before | after:
        if key.startswith(tuple(fixed)) and before.get(key) != after.get(key):
            yield f"{key} was {before.get(key)!r} and is now {after.get(key)!r}"
    for key, values in old.space.dimensions.items():
        if key not in edit.space.dimensions or not is_part_of(values, edit.space.dimensions[key]):
            assert old.spec.search
            was, now = (search.given()["parameters"].get(key) for search in (old.spec.search, new.search))
            yield f"search.parameters.{key} was {was!r} and is now {now!r}, which drops values"
    if new.search.configurations and new.search.configurations < old.space.budget:
        yield f"search.configurations is {new.search.configurations}, but the study has {old.space.budget}"


def _refused_train_changes(edit: _Edit) -> Iterator[str]:
    old_blocks = edit.state.train_blocks
    for task, algorithm in product(old_blocks.tasks, old_blocks.algorithms):
        choice = {"task": task, "algorithm": algorithm}
        # A setting may move from the `train` block into the search, and earlier configurations keep their value.
        new_train = edit.blocks.train(edit.completed(choice) | choice)
        for key, (before, after) in differences(old_blocks.train(choice), new_train).items():
            adds_steps = key == "steps" and after > before
            if kind_of(key) != "operational" and not adds_steps:
                was, now = ("not set" if value is None else repr(value) for value in (before, after))
                yield f"train.{key} was {was} and is now {now}"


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
    edit = _Edit(state, spec)
    changes = list(_refused_task_changes(edit))
    if not changes:
        check_value_count(spec.search)
        changes += _refused_search_changes(edit)
    if not changes:
        changes += _refused_train_changes(edit)
        changes += _refused_seed_changes(state, spec)
    if spec.code != state.spec.code:
        changes.append("the shipped code has changed")
    if changes:
        raise InputError(
            f"This change would mix results: {'; '.join(dict.fromkeys(changes))}. More seeds, steps and searched "
            "values can be added. For anything else, start a new study with another output."
        )
    check_study(spec, edit.presets)
    if spec.search != state.spec.search and edit.changes_search:
        check_search_has_effect(edit.blocks, edit.space, accepted=state.space.dimensions)
        edit.space.continue_after([edit.completed(each.parameters) for each in state.configurations.values()])
        check_grown_size(spec, edit.space, len(edit.presets))


def describe_growth(state: LedgerState, spec: StudySpec) -> list[str]:
    """Lines for the terminal about what follows, if `spec` is an accepted edit that changes the search."""
    if spec.search is None or spec.search == state.spec.search or not _Edit(state, spec).changes_search:
        return []
    lines = ["The search has grown. Only its new configurations train, and the earlier runs keep their names."]
    if spec.search.halving:
        lines.append(
            "Halving judges the new ones at each rung against all that have reached it. Its earlier decisions stand."
        )
    if spec.confirm:
        lines.append("Afterwards the best of all are confirmed, unless they have been. Earlier confirmations stay.")
    return lines
