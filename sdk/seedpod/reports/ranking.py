"""Scores each configuration over its seeds, ranks it within its task, and compares it with the best."""

import math
from collections import defaultdict

from seedpod.reports.curves import flag_collapses
from seedpod.reports.records import ConfigResult, RunResult, Summary
from seedpod_core.planner.configurations import ComparisonGroup, RankKey, rank_key
from seedpod_core.statistics import differ_significantly, probability_of_improvement


def _score_runs(config: ConfigResult) -> None:
    """Choose the step at which to score the configuration, and give each run its score there.

    That is the furthest segment end that any seed has. Until there is one, it is the latest evaluation they all share.
    """
    segment_ends = [until for run in config.searched_runs for until in run.scores]
    if segment_ends:
        config.steps = max(segment_ends)
        for run in config.runs:
            run.score = run.scores.get(config.steps)
        return
    live_runs = [run for run in config.searched_runs if run.phase != "failed"]
    evaluated_steps = [{point.step for point in run.curve} for run in live_runs if run.curve]
    if evaluated_steps:
        config.steps = max(set.intersection(*evaluated_steps), default=0)
        for run in live_runs:
            run.score = next((point.score for point in run.curve if point.step == config.steps), None)


def _summarise(config: ConfigResult) -> None:
    summary = Summary.of(config.searched_runs)
    config.scores = summary.scores
    config.iqm = summary.iqm
    config.interval = summary.interval
    fresh_runs = [run for run in config.runs if run.fresh]
    if fresh_runs:
        config.confirmed = Summary.of(fresh_runs)


def ranked_runs(config: ConfigResult) -> list[RunResult]:
    """The runs that decide its rank: those of the search that have a score, or that ended without one."""
    return [run for run in config.searched_runs if run.score is not None or run.phase in ("failed", "complete")]


def _signed_scores(config: ConfigResult) -> list[float]:
    """Its scores, with higher always better. A failed seed loses to every other."""
    sign = config.comparison_group.sign
    return [-math.inf if run.score is None else sign * run.score for run in ranked_runs(config)]


def _sort_key(config: ConfigResult) -> tuple[bool, int, RankKey]:
    scores = [run.score for run in ranked_runs(config)]
    return bool(config.scores), config.steps, rank_key(scores, config.comparison_group.sign)


def _compare_with_best(config: ConfigResult, best: ConfigResult) -> None:
    best_scores = _signed_scores(best)
    scores = _signed_scores(config)
    config.best_beats = probability_of_improvement(best_scores, scores)
    config.behind = config.best_beats > 0.5 and differ_significantly(best_scores, scores)


def rank(configs: list[ConfigResult]) -> dict[ComparisonGroup, list[ConfigResult]]:
    """Fill in scores and comparisons. Within each task, those that trained furthest come first, the best on top."""
    rankings: dict[ComparisonGroup, list[ConfigResult]] = defaultdict(list)
    for config in configs:
        _score_runs(config)
        _summarise(config)
        rankings[config.comparison_group].append(config)
    for group, ranked in rankings.items():
        ranked.sort(key=_sort_key, reverse=True)
        for position, config in enumerate(ranked, start=1):
            config.rank = position
        best, *others = ranked
        for config in others:
            if config.scores and config.steps == best.steps:
                _compare_with_best(config, best)
        flag_collapses([run for config in ranked for run in config.runs], group.sign)
    return dict(rankings)
