"""Configurations compared over several tasks at once, on normalised scores (Agarwal et al. 2021)."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seedpod.reports.formatting import counted, format_names, format_score, format_setting
from seedpod.reports.ranking import ranked_scores
from seedpod.reports.records import ConfigResult
from seedpod.reports.settings import setting_columns, setting_value
from seedpod_core.errors import InputError
from seedpod_core.planner.space import value_key
from seedpod_core.spec.presets import preset_for
from seedpod_core.statistics import Profile, iqm, performance_profile, stratified_interval

Scale = tuple[float, float]
"""The scores of a task that count as 0 and as 1."""

_STUDY = ""  # stands among the settings' keys for the study's name
_PER_TASK = "per task"
_THRESHOLDS = 51


@dataclass(frozen=True)
class Method:
    """One choice of settings over all tasks, with a configuration in each."""

    label: str
    scores: dict[str, list[float]]
    """By task, the normalised score of each seed."""
    iqm: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class AcrossTasks:
    """The methods that have final scores on every task, best first."""

    methods: list[Method]
    scales: dict[str, Scale]
    notes: list[str]
    """What a reader must know about the scales and about what is left out."""

    def profile(self, method: Method) -> Profile:
        """The share of the method's runs that score above each threshold. All methods get the same thresholds."""
        scores = [score for each in self.methods for of_task in each.scores.values() for score in of_task]
        thresholds = np.linspace(min(0.0, *scores), max(1.0, *scores), _THRESHOLDS).tolist()
        return performance_profile(list(method.scores.values()), thresholds)

    def plain(self, profiles: bool) -> dict[str, Any]:
        """As JSON values."""
        methods = []
        for method in self.methods:
            interval = list(method.interval) if method.interval else None
            plain = {"label": method.label, "iqm": method.iqm, "interval": interval, "scores": method.scores}
            methods.append(plain | ({"profile": self.profile(method)._asdict()} if profiles else {}))
        scales = {task: list(scale) for task, scale in self.scales.items()}
        return {"methods": methods, "scales": scales, "notes": self.notes}


def checked_scales(given: Mapping[str, Sequence[float]], rankings: Sequence[list[ConfigResult]]) -> dict[str, Scale]:
    """The user's scales by task id. A task may be given by its preset's name."""
    signs = {ranked[0].comparison_group.task: ranked[0].comparison_group.sign for ranked in rankings}
    if given and len(signs) < 2:
        raise InputError("--normalize: it is for comparing several tasks, and these outputs have only one.")
    scales = {}
    for name, scale in given.items():
        task = name if name in signs else preset_for(name)["task"]
        if task not in signs:
            raise InputError(f"--normalize: no output has the task {name!r}. They have {', '.join(signs)}.")
        try:
            zero, one = map(float, scale)
        except (TypeError, ValueError):
            zero = one = math.nan
        if not 0 < signs[task] * (one - zero) < math.inf:
            raise InputError(f"--normalize: give {name} two numbers, a poor score and then a better one, not {scale}.")
        scales[task] = (zero, one)
    return scales


def _observed_scale(ranked: list[ConfigResult]) -> Scale:
    """From the worst evaluation at any step, which is usually an untrained policy's, to the best final score."""
    sign = ranked[0].comparison_group.sign
    runs = [run for config in ranked for run in config.searched_runs]
    final = [sign * run.score for run in runs if run.score is not None]
    worst = min(final + [sign * point.score for run in runs for point in run.curve])
    return sign * worst, sign * max(final)


def _describe(config: ConfigResult, key: str) -> Any:
    return config.study if key == _STUDY else setting_value(config, key)


def _match_across_tasks(rankings: Sequence[list[ConfigResult]]) -> list[tuple[dict[str, str], list[ConfigResult]]]:
    """Sets of one configuration from each task that stand for the same choice, each with the text of its choices.

    A choice is a setting, or the study, that varies within every task. A value that some task lacks is taken to be the
    task's own, as a preset's is, and matches the other tasks' own.
    """
    columns = dict.fromkeys(key for ranked in rankings for key in setting_columns(ranked))
    shared_values = {}
    for key in sorted([*columns, _STUDY], key=lambda key: (key != "algorithm", key == _STUDY)):
        values_of_tasks = [{value_key(_describe(config, key)) for config in ranked} for ranked in rankings]
        if key != "task" and all(len(values) > 1 for values in values_of_tasks):
            shared_values[key] = set.intersection(*values_of_tasks)

    matches: dict[tuple[str | None, ...], list[ConfigResult]] = defaultdict(list)
    for config in (config for ranked in rankings for config in ranked):
        values = {key: value_key(_describe(config, key)) for key in shared_values}
        matches[tuple(value if value in shared_values[key] else None for key, value in values.items())].append(config)

    groups = [ranked[0].comparison_group for ranked in rankings]
    matched = []
    for values_of_match, configs in matches.items():
        if [config.comparison_group for config in configs] == groups:
            choices = {
                key: _PER_TASK if value is None else format_setting(_describe(configs[0], key))
                for key, value in zip(shared_values, values_of_match, strict=True)
            }
            matched.append((choices, configs))
    return matched


def _labels(choices_of_methods: list[dict[str, str]]) -> list[str]:
    """Names made of as few choices as tell the methods apart."""
    keys: list[str] = []
    distinct = 1
    for key in choices_of_methods[0]:
        with_key = len({tuple(choices[each] for each in (*keys, key)) for choices in choices_of_methods})
        if with_key > distinct:
            keys.append(key)
            distinct = with_key
    labels = []
    for choices in choices_of_methods:
        shown = keys or list(choices)[:1]
        parts = [f"{key.rpartition('.')[2]} {choices[key]}" if key != _STUDY else choices[key] for key in shown]
        labels.append(", ".join(parts) or "all runs")
    return labels


def _normalised(config: ConfigResult, scale: Scale) -> list[float]:
    """A failed seed gets 0, or the lowest score of the others if that is lower."""
    zero, one = scale
    scores = [
        None if score is None else (score - zero) / (one - zero) if one != zero else 0.0
        for score in ranked_scores(config.searched_runs)
    ]
    lowest = min([0.0, *(score for score in scores if score is not None)])
    return [lowest if score is None else score for score in scores]


def _method(label: str, configs: list[ConfigResult], scales: Mapping[str, Scale], runs_compared: int) -> Method:
    scores = {task: _normalised(config, scales[task]) for task, config in zip(scales, configs, strict=True)}
    pooled = [score for of_task in scores.values() for score in of_task]
    return Method(label, scores, iqm(pooled), stratified_interval(list(scores.values()), runs_compared=runs_compared))


def _notes(methods: list[Method], scales: Mapping[str, Scale], observed: list[str], left_out: int) -> list[str]:
    spans = [f"{task} {format_score(zero)} to {format_score(one)}" for task, (zero, one) in scales.items()]
    notes = [f"Scores are scaled to run from 0 to 1: {'; '.join(spans)}."]
    if observed:
        notes.append(
            f"For {format_names(observed)} that is from the worst evaluation to the best final score here, so it "
            "changes with what is compared. --normalize sets fixed scales."
        )
    seed_counts = [{len(scores) for scores in method.scores.values()} for method in methods]
    if any(len(counts) > 1 for counts in seed_counts):
        notes.append("The tasks have unequal numbers of seeds, and one with more weighs more.")
    if left_out:
        notes.append(f"Left out: {counted(left_out, 'configuration')} without a finished match in every task.")
    return notes


def compare_across_tasks(rankings: Sequence[list[ConfigResult]], given: Mapping[str, Scale]) -> AcrossTasks | None:
    """None unless there are several tasks, and some choice of settings has finished on each of them."""
    tasks = [ranked[0].comparison_group.task for ranked in rankings]
    if len(tasks) < 2 or len(set(tasks)) < len(tasks) or not all(ranked[0].scores for ranked in rankings):
        return None
    finished = [
        (choices, configs)
        for choices, configs in _match_across_tasks(rankings)
        if all(config.trained_to_end or config.phase == "failed" for config in configs)
    ]
    if not finished:
        return None
    scales = {task: given.get(task) or _observed_scale(ranked) for task, ranked in zip(tasks, rankings, strict=True)}
    labels = _labels([choices for choices, _ in finished])
    run_count = sum(len(config.runs) for _, configs in finished for config in configs)
    methods = [_method(label, configs, scales, run_count) for label, (_, configs) in zip(labels, finished, strict=True)]
    methods.sort(key=lambda method: method.iqm, reverse=True)
    left_out = sum(map(len, rankings)) - len(methods) * len(tasks)
    notes = _notes(methods, scales, [task for task in tasks if task not in given], left_out)
    if any(config.failed for _, configs in finished for config in configs):
        notes.append("A failed seed counts as 0, or as the lowest of its configuration's scores if that is lower.")
    return AcrossTasks(methods, scales, notes)
