"""Ranks configurations over their seeds, and says in words what the seeds can tell."""

import math
from collections import defaultdict

from seedpod.reports.curves import flag_collapses
from seedpod.reports.records import ConfigResult, RunResult, Summary
from seedpod.reports.words import between, counted, figure, short, some
from seedpod_core.planner.configurations import ComparisonGroup, standing
from seedpod_core.statistics import differ, enough_seeds, probability_of_improvement


def _score(config: ConfigResult) -> None:
    """At the furthest segment end that any seed has. Until there is one, at the latest evaluation they all share."""
    runs = config.searched_runs
    ends = [until for run in runs for until in run.scores]
    if ends:
        config.steps = max(ends)
        for run in config.runs:
            run.score = run.scores.get(config.steps)
    elif curves := [{point.step for point in run.curve} for run in runs if run.curve and run.phase != "failed"]:
        config.steps = max(set.intersection(*curves), default=0)
        for run in (run for run in runs if run.phase != "failed"):
            run.score = next((point.score for point in run.curve if point.step == config.steps), None)
    summary = Summary.of(runs)
    config.scores, config.iqm, config.interval = summary.scores, summary.iqm, summary.interval
    if fresh := [run for run in config.runs if run.fresh]:
        config.confirmed = Summary.of(fresh)


def _counted(config: ConfigResult) -> list[RunResult]:
    return [run for run in config.searched_runs if run.score is not None or run.phase in ("failed", "complete")]


def _merits(config: ConfigResult) -> list[float]:
    """Higher is better, and a failed seed loses to every other."""
    return [-math.inf if run.score is None else config.comparison_group.sign * run.score for run in _counted(config)]


def _order(config: ConfigResult) -> tuple[bool, int, tuple[float, float]]:
    return (
        bool(config.scores),
        config.steps,
        standing([run.score for run in _counted(config)], config.comparison_group.sign),
    )


def rank(configs: list[ConfigResult]) -> dict[ComparisonGroup, list[ConfigResult]]:
    """Fill in scores and comparisons. Within each task, those that trained furthest come first, the best on top."""
    arenas: dict[ComparisonGroup, list[ConfigResult]] = defaultdict(list)
    for config in configs:
        _score(config)
        arenas[config.comparison_group].append(config)
    for comparison_group, rivals in arenas.items():
        rivals.sort(key=_order, reverse=True)
        flag_collapses([run for config in rivals for run in config.runs], comparison_group.sign)
        best = _merits(rivals[0])
        for position, config in enumerate(rivals, start=1):
            config.rank = position
            if position > 1 and config.scores and config.steps == rivals[0].steps:
                config.best_beats = probability_of_improvement(best, _merits(config))
                config.behind = config.best_beats > 0.5 and differ(best, _merits(config))
    return dict(arenas)


def _comparison(best: ConfigResult, others: list[ConfigResult]) -> str:
    rivals = [config for config in others if config.best_beats is not None]
    if not rivals:
        return f"No other configuration has scores at {short(best.steps)} steps to compare it with." if others else ""
    if not any(enough_seeds(len(_merits(best)), len(_merits(config))) for config in rivals):
        return (
            f"With {counted(len(best.scores), 'seed')} there are too few to tell whether it is really the best: "
            "luck alone could give this order. It takes at least 4 seeds each."
        )
    close = [config.label for config in rivals if not config.behind]
    if not close:
        return (
            f"It leads {'the other' if len(rivals) == 1 else f'all {len(rivals)} others'} by more than luck explains."
        )
    ahead = f"It leads {len(rivals) - len(close)} of the {len(rivals)} others by more than luck explains. "
    return f"{ahead if len(close) < len(rivals) else ''}There are too few seeds to tell it from {some(close)}."


def verdict(ranked: list[ConfigResult]) -> list[str]:
    """A few plain sentences about one task's ranking."""
    best, *others = ranked
    if best.iqm is None:
        return ["No run has a score yet." if best.phase == "running" else "No run reached a score."]
    subject = f"{best.label} ranks first, with" if others else "The score is"
    spread = f"95% interval {between(best.interval)}" if best.interval else "which says nothing about the spread"
    sentences = [
        f"{subject} {figure(best.iqm)} at {short(best.steps)} steps ({counted(len(best.scores), 'seed')}, {spread}).",
        _comparison(best, others),
    ]
    if best.confirmed and best.confirmed.iqm is not None:
        fresh = counted(len(best.confirmed.scores), "fresh seed")
        sentences.append(f"On {fresh} it scores {figure(best.confirmed.iqm)}, which is the number to quote.")
    return list(filter(None, sentences))
