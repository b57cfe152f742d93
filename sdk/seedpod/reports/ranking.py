"""Scores each configuration over its seeds, ranks it within its task, and compares it with the best."""

from collections import defaultdict

from seedpod.reports.curves import flag_collapses
from seedpod.reports.records import ConfigResult, RunResult, Summary
from seedpod.reports.score_bounds import score_bounds
from seedpod.reports.scoring_environment import group_by_scoring_environment
from seedpod_core.planner.configurations import ComparisonGroup, RankKey, rank_key, signed_scores
from seedpod_core.statistics import Bounds, differ_significantly, probability_of_improvement


def _score_runs(config: ConfigResult) -> None:
    """Choose the step at which to score the configuration, and give each run that has not failed its score there.

    That is the furthest segment end that such a seed has. Until there is one, it is the latest evaluation that all
    seeds share. Failed ones are among those, or the failure of the slowest would move its configuration up.
    """
    live_runs = [run for run in config.searched_runs if run.phase != "failed"]
    if not live_runs:
        config.steps = max((until for run in config.searched_runs for until in run.scores), default=0)
        return
    segment_ends = [until for run in live_runs for until in run.scores]
    if segment_ends:
        config.steps = max(segment_ends)
        for run in config.runs:
            run.score = None if run.phase == "failed" else run.scores.get(config.steps)
            run.step = None if run.score is None else run.end_steps.get(config.steps, config.steps)
        return
    evaluated_steps = [{point.step for point in run.curve} for run in config.searched_runs if run.curve]
    if evaluated_steps:
        config.steps = max(set.intersection(*evaluated_steps), default=0)
        for run in live_runs:
            run.score = next((point.score for point in run.curve if point.step == config.steps), None)
            run.step = None if run.score is None else config.steps


def _summarise(config: ConfigResult, bounds: Bounds) -> None:
    summary = Summary.of(config.searched_runs, bounds)
    config.scores = summary.scores
    config.failed = summary.failed
    config.iqm = summary.iqm
    config.interval = summary.interval
    if config.fresh_runs:
        config.confirmed = Summary.of(config.fresh_runs, bounds)


def ranked_scores(runs: list[RunResult]) -> list[float | None]:
    """What `rank_key` takes: each score, and None for each failed seed. Runs that are yet to score are left out."""
    return [run.score for run in runs if run.score is not None or run.ended_without_score]


def sort_key(config: ConfigResult) -> tuple[float, RankKey]:
    """Higher is better."""
    return config.stage, rank_key(ranked_scores(config.searched_runs), config.comparison_group.sign)


def _compare_with_best(config: ConfigResult, best: ConfigResult) -> None:
    sign = best.comparison_group.sign
    best_scores = signed_scores(ranked_scores(best.searched_runs), sign)
    scores = signed_scores(ranked_scores(config.searched_runs), sign)
    config.best_beats = probability_of_improvement(best_scores, scores)
    config.behind = config.best_beats > 0.5 and differ_significantly(best_scores, scores)


def rank(configs: list[ConfigResult]) -> dict[ComparisonGroup, list[ConfigResult]]:
    """Fill in scores and comparisons. Within each task, the later `stage` comes first, the best on top."""
    rankings: dict[ComparisonGroup, list[ConfigResult]] = defaultdict(list)
    for config in configs:
        _score_runs(config)
        rankings[config.comparison_group].append(config)
    for group, ranked in rankings.items():
        for alike in group_by_scoring_environment(ranked):
            bounds = score_bounds(alike)
            for config in alike:
                _summarise(config, bounds)
        ranked.sort(key=sort_key, reverse=True)
        for position, config in enumerate(ranked, start=1):
            config.rank = position
        best, *others = ranked
        for config in others:
            if config.scores and config.stage == best.stage:
                _compare_with_best(config, best)
        flag_collapses([run for config in ranked for run in config.runs], group.sign)
    return dict(rankings)
