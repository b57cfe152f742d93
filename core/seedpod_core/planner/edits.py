"""Which changes to a study keep its results comparable."""

from collections.abc import Iterator

from seedpod_core.errors import InputError
from seedpod_core.planner.checks import check_study
from seedpod_core.planner.space import Space
from seedpod_core.planner.state import LedgerState
from seedpod_core.planner.train_blocks import TrainBlocks, tasks_of
from seedpod_core.spec.presets import preset_for
from seedpod_core.spec.settings import differences, flatten, kind_of
from seedpod_core.spec.study import StudySpec


def _respelt(state: LedgerState, new: StudySpec) -> bool:
    """Whether the parameters are the same values, as when kubectl has read `1e-4` as text."""
    try:
        return Space(new.search, state.train_blocks).dimensions == state.space.dimensions
    except (InputError, KeyError):  # KeyError is a task that the study never had
        return False


def _search_changes(state: LedgerState, new: StudySpec) -> Iterator[str]:
    before, after = (flatten({"search": spec.search.plain()}) if spec.search else {} for spec in (state.spec, new))
    if bool(before) != bool(after):
        yield f"search was {'removed' if before else 'added'}"
        return
    same_values = before == after or _respelt(state, new)
    for key in before | after:
        if before.get(key) != after.get(key) and not (same_values and key.startswith("search.parameters.")):
            yield f"{key} was {before.get(key)!r} and is now {after.get(key)!r}"


def _train_changes(state: LedgerState, new: StudySpec) -> Iterator[str]:
    assert state.opened
    presets = state.opened.presets
    if list(map(preset_for, tasks_of(new))) != list(map(preset_for, presets)):
        yield f"train.task was {state.spec.train.task!r} and is now {new.train.task!r}"
        return
    for task in presets:
        old_train, new_train = (
            recipe.train({"task": task}) for recipe in (state.train_blocks, TrainBlocks(new, presets))
        )
        for key, (before, after) in differences(old_train, new_train).items():
            if kind_of(key) != "operational" and not (key == "steps" and after > before):
                yield f"train.{key} was {before!r} and is now {after!r}"


def _seed_changes(state: LedgerState, new: StudySpec) -> Iterator[str]:
    before, after = set(state.spec.seed_list()), set(new.seed_list())
    if before - after:
        yield f"seeds no longer has {min(before - after)}"
    elif after - before and new.search and new.search.population:
        yield "seeds has grown, and a new seed has no part in the population's lineage"
    elif taken := after & {run.seed for run in state.runs.values() if run.fresh}:
        yield f"seeds now has {min(taken)}, which confirmed the search"


def check_edit(state: LedgerState, spec: StudySpec) -> None:
    """Raise an InputError if going on with `spec` would mix results with those of the opened study."""
    assert state.opened
    changes = [*_search_changes(state, spec)] or [*_train_changes(state, spec), *_seed_changes(state, spec)]
    if spec.code != state.spec.code:
        changes.append("the shipped code has changed")
    if changes:
        raise InputError(
            f"This change would mix results: {'; '.join(dict.fromkeys(changes))}. "
            "More seeds and more steps can be added. For anything else, start a new study with another output."
        )
    check_study(spec, state.opened.presets)
