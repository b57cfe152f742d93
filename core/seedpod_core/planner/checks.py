"""Whether a study can be run at all, how large it is, and what about it looks like a mistake."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from seedpod_core.errors import InputError
from seedpod_core.planner.decision_steps import next_gate
from seedpod_core.planner.population import replaced_each_round
from seedpod_core.planner.space import Space, Span
from seedpod_core.planner.state import LedgerState
from seedpod_core.planner.train_blocks import TrainBlocks, freeze_presets
from seedpod_core.spec.search import MAX_RUNS
from seedpod_core.spec.study import StudySpec

MAX_SEGMENTS = 20_000


class Size(NamedTuple):
    """How many configurations and runs a study will have had at its end."""

    configurations: int
    runs: int


def _longest(recipe: TrainBlocks, space: Space, tasks: list[str]) -> int:
    searched = space.dimensions.get("steps")
    if searched is not None:
        return int(searched.high if isinstance(searched, Span) else max(searched))
    return max(recipe.block({"task": task})["steps"] for task in tasks)


def _size(spec: StudySpec, space: Space, steps: int, tasks: int) -> Size:
    configurations = space.budget
    if spec.search and spec.search.population:
        rounds = (steps - 1) // spec.search.population.interval_steps
        configurations += rounds * replaced_each_round(space.budget, spec.search.population)
    fresh = min(spec.confirm.top * tasks, space.budget) * spec.confirm.seeds if spec.confirm else 0
    return Size(configurations, configurations * len(spec.seed_list()) + fresh)


def study_size(state: LedgerState) -> Size:
    """The size that an opened study is heading for. Configurations enter its ledger only as places come free."""
    tasks = list(state.opened.presets) if state.opened else []
    size = _size(state.spec, state.space, _longest(state.train_blocks, state.space, tasks), len(tasks))
    if state.finished or len(state.runs) > size.runs:
        return Size(len(state.configurations), len(state.runs))
    return size


def _refuse_large_grid(spec: StudySpec) -> None:
    """Ahead of everything else, because even checking each value of a huge list takes time."""
    lengths = (
        [len(values) for values in spec.search.parameters.values() if isinstance(values, list)] if spec.search else []
    )
    if sum(lengths) > 2 * MAX_RUNS:
        raise InputError(f"search.parameters: {sum(lengths):,} values are too many. Use a range, or split the study.")


def _refuse_large_study(spec: StudySpec, space: Space, steps: int, tasks: int) -> None:
    size = _size(spec, space, steps, tasks)
    if size.runs > MAX_RUNS:
        raise InputError(
            f"search: {size.configurations:,} configurations on {len(spec.seed_list()):,} seeds make {size.runs:,} "
            f"runs, and a study holds at most {MAX_RUNS:,}. Use method: random with fewer, or split the study."
        )
    causes = {"render.every": spec.render and spec.render.every}
    causes["search.population.intervalSteps"] = (
        spec.search.population.interval_steps if spec.search and spec.search.population else None
    )
    for field, interval in causes.items():
        segments = space.budget * len(spec.seed_list()) * math.ceil(steps / (interval or steps))
        if segments > MAX_SEGMENTS:
            raise InputError(f"{field}: this makes {segments:,} jobs, and at most {MAX_SEGMENTS:,} fit. Raise it.")


def check_study(spec: StudySpec, presets: Mapping[str, dict[str, Any]] | None = None) -> None:
    """Raise an InputError for a study that is wrong or too large. This never expands its grid."""
    if spec.train.seed:
        raise InputError(f"train.seed: a study sets each run's seed. Write `seeds: [{spec.train.seed}]` instead.")
    _refuse_large_grid(spec)
    presets = presets or freeze_presets(spec)
    recipe = TrainBlocks(spec, presets)
    space = Space(spec.search, recipe)
    steps = _longest(recipe, space, list(presets))
    _refuse_large_study(spec, space, steps, len(presets))
    if spec.search is None:
        recipe.checked({})
    elif (spec.search.halving or spec.search.population) and next_gate(spec.search, 0, steps) == steps:
        field = "halving.graceSteps" if spec.search.halving else "population.intervalSteps"
        raise InputError(f"search.{field}: it must be below train.steps ({steps:,}), or nothing is ever judged.")
    elif spec.search.population and space.budget < 2:
        raise InputError("search.population: a population needs at least 2 configurations.")


def study_warnings(spec: StudySpec) -> list[str]:
    """What is allowed but probably not meant."""
    searched = spec.search.parameters if spec.search else {}
    evaluation = spec.train.evaluation
    warnings = []
    for key in searched if evaluation.objective == "return" else ():
        argument = key.removeprefix("environment.args.").partition(".")[0]
        if f"{key}.".startswith(("environment.args.", "environment.wrappers.")) and argument not in evaluation.args:
            warnings.append(
                f"{key} is searched, and configurations are ranked by their return. If it changes the reward, the "
                "biggest bonus wins whatever the policy does. Fix it for scoring in train.evaluation.args, or set "
                "train.evaluation.objective to a number from `info`."
            )
    return warnings
