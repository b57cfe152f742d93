"""The parent that `initFrom` names, a run or a study: finding it, inheriting from it, and comparing with it."""

import json
import time
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.planner import LedgerState, check_new_study, check_study, fold
from seedpod_core.planner.configurations import Configuration
from seedpod_core.planner.entries import Entry, Opened, ParentRuns
from seedpod_core.planner.space import searched_settings
from seedpod_core.planner.train_blocks import algorithms_of, freeze_presets, recorded_spec, tasks_of
from seedpod_core.runs import RunStore
from seedpod_core.spec.presets import preset_for, resolve
from seedpod_core.spec.settings import differences, kind_of, merge
from seedpod_core.spec.study import StudySpec
from seedpod_core.spec.train import TrainSpec
from seedpod_core.store import Location
from seedpod_core.study_output import StudyOutput

Locate = Callable[[str], Location]
"""Where this process finds a URL of the spec. A pod has a volume claim as a folder."""

_OWN_TO_EACH_RUN = ("steps", "seed", "initFrom", "demonstrations")


def _best_configuration(study: StudyOutput, task: str) -> Configuration:
    """The first in the study's ranking. If it ranks several tasks, in that of `task`."""
    state = study.read_ledger().state
    advice = f"Name one of its runs, as in {study.url}/runs/{next(iter(state.runs), 'NAME')}."
    if not state.finished:
        raise InputError(f"initFrom.run: {study.url} has not finished, so it has no best configuration yet. {advice}")
    finalists = [each for each in state.configurations.values() if not each.stopped and each.has_score_at(each.steps)]
    if len({each.comparison_group for each in finalists}) > 1:
        finalists = [each for each in finalists if each.comparison_group.task == preset_for(task)["task"]]
    if len({each.comparison_group for each in finalists}) != 1:
        raise InputError(f"initFrom.run: {study.url} has no single best configuration for {task}. {advice}")
    return max(finalists, key=lambda each: each.rank_key_at(each.steps))


def _best_runs(study: StudyOutput, task: str, needed_seeds: list[int]) -> ParentRuns:
    best = _best_configuration(study, task)
    seeds = [run.seed for run in best.runs + best.fresh_runs if run.phase == "complete"]
    for seed in needed_seeds:
        if seed not in seeds:
            raise InputError(
                f"initFrom.run: seed {seed} would start from seed {seed} of {best.name}, the best configuration in "
                f"{study.url}, which has trained only the seeds {', '.join(map(str, seeds[:20]))}. "
                "Use those, add seeds to that study, or name one of its runs."
            )
    return ParentRuns(configuration=best.name, run_prefix=best.run_prefix, seeds=seeds)


def parent_run(location: Location, task: str, seed: int) -> RunStore:
    """The run at `location` or, if a study is there, that seed of its best configuration."""
    study = StudyOutput(location)
    if not study.exists():
        return RunStore(location)
    return study.run(_best_runs(study, task, [seed]).name_of(seed))


def _settings_of(parent: RunStore) -> TrainSpec:
    try:
        return parent.record().train
    except InputError as error:
        raise InputError(f"initFrom: {error}") from None


def _inheritable(block: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    inherited = {}
    for key, value in block.items():
        if kind_of(prefix + key) != "operational" and prefix + key not in ("task", *_OWN_TO_EACH_RUN):
            inherited[key] = _inheritable(value, f"{key}.") if key in ("environment", "evaluation") else value
    return inherited


def _require_algorithm(parent: TrainSpec, algorithms: list[str]) -> None:
    for algorithm in algorithms:
        if algorithm != parent.algorithm:
            raise InputError(f"initFrom.inherit: the parent's algorithm is {parent.algorithm}, and not {algorithm}.")


def with_inherited(given: dict[str, Any]) -> dict[str, Any]:
    """The `train` block of a new run, laid over its parent's settings if it asks to inherit those."""
    requested = TrainSpec.parse(given)
    if not (requested.init_from and requested.init_from.inherit):
        return given
    parent = _settings_of(parent_run(requested.init_from.run, requested.task, requested.seed))
    _require_algorithm(parent, [given.get("algorithm", parent.algorithm)])
    return merge(_inheritable(parent.plain()), given)


def _opening_entry(spec: StudySpec, locate: Locate) -> Opened | None:
    """The ledger's first entry, if that depends on a parent. Later changes to the parent then leave the study alone."""
    init_from = spec.train.init_from
    is_searched = any(key in ("initFrom.run", "initFrom.inherit") for key in searched_settings(spec.search))
    if init_from is None or is_searched:
        return None
    study = StudyOutput(locate(init_from.run))
    is_study = study.exists()
    if not (is_study or init_from.inherit):
        return None
    check_new_study(spec)
    seeds = spec.seed_list()
    parents = {task: _best_runs(study, task, seeds) for task in tasks_of(spec)} if is_study else {}
    presets = freeze_presets(spec)
    for task in presets if init_from.inherit else ():
        parent = _settings_of(study.run(parents[task].name_of(seeds[0])) if is_study else RunStore(study.files))
        _require_algorithm(parent, algorithms_of(spec, parent.algorithm))
        presets[task] = resolve(_inheritable(parent.plain()) | {"task": task}).plain()
    check_study(spec, presets)
    return Opened(spec=recorded_spec(spec), presets=presets, parents=parents, at=round(time.time(), 1))


def _check_parent_has_added_seeds(state: LedgerState, spec: StudySpec, locate: Locate) -> None:
    """The parent may have gained seeds since the study began, so the ledger alone cannot tell."""
    init_from = spec.train.init_from
    if not (state.opened and init_from and init_from == state.spec.train.init_from):
        return
    added = sorted(set(spec.seed_list()) - set(state.spec.seed_list()))
    for best, seed in product(state.opened.parents.values(), added):
        if not StudyOutput(locate(init_from.run)).run(best.name_of(seed)).exists():
            raise InputError(
                f"seeds: seed {seed} would start from {best.name_of(seed)}, which {init_from.run} does not have. "
                "Add the seed to that study first."
            )


def claim_output(output: StudyOutput, name: str, spec: StudySpec, locate: Locate = str) -> list[Entry]:
    """Reserve the output for a study, which may start from a parent, and return its ledger."""
    if output.exists() and spec.train.init_from:
        _check_parent_has_added_seeds(output.read_ledger().state, spec, locate)
    return output.claim_or_start_over(name, spec, lambda: _opening_entry(spec, locate))


def _shown(value: Any) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)


def describe_differences(parent: TrainSpec, child: TrainSpec, searched: list[str] | None = None) -> list[str]:
    """Lines for the terminal: each setting that affects learning and is not the parent's."""
    changes = {
        key: f"{_shown(before)} -> {_shown(after)}"
        for key, (before, after) in differences(parent, child).items()
        if kind_of(key) != "operational" and key.partition(".")[0] not in _OWN_TO_EACH_RUN
    }
    changes |= dict.fromkeys(searched or (), "searched")
    if not changes:
        return ["Its settings are the parent's."]
    lines = ["Settings that differ from the parent's:", *(f"  {key}: {change}" for key, change in changes.items())]
    if child.init_from and not child.init_from.inherit and child.init_from.keep == "weights":
        lines.append("With initFrom.inherit=true, a new run takes the parent's for those that you do not set.")
    return lines


def describe_study_parent(spec: StudySpec, locate: Locate = str) -> list[str]:
    """Lines for the terminal about a new study: what its runs start from, and how they differ from that."""
    init_from = spec.train.init_from
    searched = searched_settings(spec.search)
    if init_from is None or "initFrom.run" in searched:
        return []
    opened = _opening_entry(spec, locate) or Opened(spec=recorded_spec(spec), presets=freeze_presets(spec))
    blocks = fold([opened]).train_blocks
    place = StudyOutput(locate(init_from.run))
    lines = []
    for task in blocks.tasks:
        if best := opened.parents.get(task):
            parent = place.run(best.name_of(spec.seed_list()[0]))
            lines.append(f"Each seed starts from the same seed of {best.configuration}, the best in {init_from.run}")
        else:
            parent = RunStore(place.files)
            lines.append(f"Every run starts from {init_from.run}")
        lines += describe_differences(_settings_of(parent), blocks.train({"task": task}), searched)
    return lines
