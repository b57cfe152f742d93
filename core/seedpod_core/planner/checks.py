"""Whether a study can be run at all, how large it is, and what about it looks like a mistake."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from seedpod_core.errors import InputError
from seedpod_core.planner.decision_steps import next_decision_step
from seedpod_core.planner.population import replaced_each_round
from seedpod_core.planner.space import NumericRange, SearchSpace, searched_settings
from seedpod_core.planner.state import LedgerState
from seedpod_core.planner.train_blocks import TrainBlocks, algorithms_of, freeze_presets
from seedpod_core.planner.unused_settings import check_algorithms, check_search_has_effect
from seedpod_core.spec.algorithm_checks import check_sharing
from seedpod_core.spec.gpus import gpu_warnings
from seedpod_core.spec.nesting import MAX_STORED_DEPTH, check_study_depth
from seedpod_core.spec.search import MAX_RUNS, SearchSpec
from seedpod_core.spec.study import StudySpec

MAX_SEGMENTS = 20_000

TIME_LIMIT_KEY = "environment.maxEpisodeSteps"
REWARD_ADVICE = (
    "If it changes the reward, the biggest bonus wins whatever the policy does. Fix it for scoring in "
    "train.evaluation.args, or set train.evaluation.objective to a number from `info`."
)
WRAPPER_ADVICE = (
    "If a wrapper changes the reward, the biggest bonus wins whatever the policy does. List those for scoring in "
    "train.evaluation.wrappers, or set train.evaluation.objective to a number from `info`."
)
TIME_LIMIT_ADVICE = (
    "A longer episode can score differently whatever the policy does. Use one time limit, or set "
    "train.evaluation.objective to a number from `info`."
)


class StudySize(NamedTuple):
    """How many configurations and runs a study will have had at its end."""

    configurations: int
    runs: int


def _longest_run_steps(train_blocks: TrainBlocks, space: SearchSpace, tasks: list[str]) -> int:
    searched = space.dimensions.get("steps")
    if searched is None:
        return max(train_blocks.block({"task": task})["steps"] for task in tasks)
    return int(searched.high if isinstance(searched, NumericRange) else max(searched))


def _planned_size(spec: StudySpec, space: SearchSpace, steps: int, task_count: int) -> StudySize:
    configurations = space.budget
    if spec.search and spec.search.population:
        rounds = (steps - 1) // spec.search.population.interval_steps
        configurations += rounds * replaced_each_round(space.budget, spec.search.population)
    runs = configurations * len(spec.seed_list())
    if spec.confirm:
        winners = min(spec.confirm.top * task_count, space.budget)
        runs += winners * spec.confirm.seeds
    return StudySize(configurations, runs)


def study_size(state: LedgerState) -> StudySize:
    """The size that an opened study will reach. Its ledger gains configurations only when there is room to run them."""
    tasks = list(state.presets)
    steps = _longest_run_steps(state.train_blocks, state.space, tasks)
    planned = _planned_size(state.spec, state.space, steps, len(tasks))
    if state.finished or len(state.runs) > planned.runs:
        return StudySize(len(state.configurations), len(state.runs))
    return planned


def check_value_count(search: SearchSpec | None) -> None:
    """This comes before anything that builds the search's space, because validating a huge list takes long."""
    parameters = search.parameters if search else {}
    count = sum(len(values) for values in parameters.values() if isinstance(values, list))
    if count > 2 * MAX_RUNS:
        raise InputError(f"search.parameters: {count:,} values are too many. Use a range, or split the study.")


def _check_inherits_from_one_parent(spec: StudySpec) -> None:
    searched = searched_settings(spec.search)
    inherits = spec.train.init_from and spec.train.init_from.inherit
    if "initFrom.inherit" in searched or (inherits and "initFrom.run" in searched):
        raise InputError(
            "search.parameters: a study inherits from one parent. Make a study for each, and report on all."
        )


def _check_run_count(spec: StudySpec, size: StudySize) -> None:
    if size.runs > MAX_RUNS:
        raise InputError(
            f"search: {size.configurations:,} configurations on {len(spec.seed_list()):,} seeds make {size.runs:,} "
            f"runs, and a study holds at most {MAX_RUNS:,}. Use method: random with fewer, or split the study."
        )


def _check_segment_count(spec: StudySpec, space: SearchSpace, steps: int) -> None:
    """Each progress video and each round ends a segment, so a short interval makes very many jobs."""
    intervals = {}
    if spec.render and spec.render.every:
        intervals["render.every"] = spec.render.every
    if spec.search and spec.search.population:
        intervals["search.population.intervalSteps"] = spec.search.population.interval_steps
    runs = space.budget * len(spec.seed_list())
    for field, interval in intervals.items():
        segments = runs * math.ceil(steps / interval)
        if segments > MAX_SEGMENTS:
            raise InputError(f"{field}: this makes {segments:,} jobs, and at most {MAX_SEGMENTS:,} fit. Raise it.")


def _check_search_can_decide(search: SearchSpec, space: SearchSpace, steps: int) -> None:
    if (search.halving or search.population) and next_decision_step(search, 0, steps) == steps:
        field = "halving.graceSteps" if search.halving else "population.intervalSteps"
        raise InputError(f"search.{field}: it must be below train.steps ({steps:,}), or nothing is ever judged.")
    if search.population and space.budget < 2:
        raise InputError("search.population: a population needs at least 2 configurations.")


def check_pods(spec: StudySpec) -> None:
    """Raise an InputError if one of the study's algorithms cannot share a run between pods in the way it asks."""
    for algorithm in algorithms_of(spec):
        check_sharing(algorithm, spec.pods.sharing, spec.pods.count)


def check_study(spec: StudySpec, presets: Mapping[str, dict[str, Any]] | None = None) -> None:
    """Raise an InputError for a study that is wrong or too large. This never expands its grid."""
    if presets is None:  # it may have begun all the same, and then keeps its settings
        check_study_depth(spec, MAX_STORED_DEPTH)
    if spec.train.seed:
        raise InputError(f"train.seed: a study sets each run's seed. Write `seeds: [{spec.train.seed}]` instead.")
    check_value_count(spec.search)
    _check_inherits_from_one_parent(spec)
    presets = presets or freeze_presets(spec)
    train_blocks = TrainBlocks(spec, presets)
    space = SearchSpace(spec.search, train_blocks)
    check_algorithms(spec, train_blocks, space)
    check_pods(spec)
    steps = _longest_run_steps(train_blocks, space, list(presets))
    _check_run_count(spec, _planned_size(spec, space, steps, len(presets)))
    _check_segment_count(spec, space, steps)
    if spec.search:
        _check_search_can_decide(spec.search, space, steps)
    else:
        train_blocks.checked({})


def check_grown_size(spec: StudySpec, space: SearchSpace, task_count: int) -> None:
    """A search that has grown also holds its earlier configurations, which may lie outside its new space."""
    _check_run_count(spec, _planned_size(spec, space, steps=1, task_count=task_count))


def check_new_study(spec: StudySpec) -> None:
    """`check_study`, and what is refused only before a study begins. One that has begun with it may go on."""
    check_study_depth(spec)
    check_study(spec)
    train_blocks = TrainBlocks(spec, freeze_presets(spec))
    check_search_has_effect(train_blocks, SearchSpace(spec.search, train_blocks))


def _may_change_scoring_reward(key: str, spec: StudySpec) -> bool:
    """Whether the setting `key` configures the environment, and the `evaluation` block does not override it."""
    configures_environment = f"{key}.".startswith(("environment.args.", "environment.wrappers."))
    if key.startswith("environment.wrappers"):
        return configures_environment and spec.train.evaluation.wrappers is None
    argument = key.removeprefix("environment.args.").partition(".")[0]
    return configures_environment and argument not in spec.train.evaluation.args


def study_warnings(spec: StudySpec) -> list[str]:
    """What is allowed but probably not meant."""
    objective = spec.train.evaluation.objective
    warnings = gpu_warnings(spec)
    for key in searched_settings(spec.search):
        fact = f"{key} is searched, and configurations are ranked by their {objective}."
        if objective == "return" and _may_change_scoring_reward(key, spec):
            warnings.append(f"{fact} {WRAPPER_ADVICE if key.startswith('environment.wrappers') else REWARD_ADVICE}")
        if objective in ("return", "length") and key == TIME_LIMIT_KEY:
            warnings.append(f"{fact} {TIME_LIMIT_ADVICE}")
    return warnings
