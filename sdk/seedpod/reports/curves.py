"""Combines the learning curves of a configuration's seeds, and finds runs whose score collapsed."""

from typing import Literal, NamedTuple

import numpy as np

from seedpod.reports.records import ConfigResult, Point, RunResult
from seedpod_core.statistics import trimmed_count

XAxis = Literal["steps", "time"]

_MAX_POINTS = 120


class CurveBand(NamedTuple):
    """A configuration's curve: at each step, the mean training time, the IQM, and the lowest and highest seed."""

    steps: np.ndarray
    seconds: np.ndarray
    iqm: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def x(self, x_axis: XAxis) -> np.ndarray:
        return self.steps if x_axis == "steps" else self.seconds


def _without_startup(curve: list[Point], startup_seconds: dict[int, float]) -> list[Point]:
    def spent_by(step: int) -> float:
        return sum(seconds for own_step, seconds in startup_seconds.items() if own_step <= step)

    if not startup_seconds:
        return curve
    return [Point(step, max(0.0, seconds - spent_by(step)), score) for step, seconds, score in curve]


def curves_by_location(configs: list[ConfigResult]) -> dict[str, list[Point]]:
    """Each run's curve, with the time for starting up left out.

    That of a population's copy begins with its parent's last point before the copy, and its clock with its parent's.
    """
    curves: dict[str, list[Point]] = {}
    startups: dict[str, dict[int, float]] = {}
    parents_first = sorted(configs, key=lambda config: config.copied_at)
    for config in parents_first:
        for run in config.runs:
            parent_curve = curves.get(run.parent_location, []) if run.parent_location else []
            before_copy = [point for point in parent_curve if point.step <= run.inherited]
            parent_startup = startups.get(run.parent_location or "", {})
            inherited = sum(seconds for step, seconds in parent_startup.items() if step <= run.inherited)
            startup = dict(run.startup_seconds)
            if inherited:
                startup[run.inherited] = inherited + startup.get(run.inherited, 0.0)
            startups[run.location] = startup
            curves[run.location] = before_copy[-1:] + _without_startup(run.curve, startup)
    return curves


def _shared_steps(steps_of_seeds: list[np.ndarray]) -> np.ndarray:
    """The evaluated steps within the stretch that every seed covers, thinned out if there are too many to draw."""
    start = max(steps[0] for steps in steps_of_seeds)
    end = min(steps[-1] for steps in steps_of_seeds)
    evaluated = np.unique(np.concatenate(steps_of_seeds))
    shared = evaluated[(evaluated >= min(start, end)) & (evaluated <= end)]
    kept = np.linspace(0, len(shared) - 1, min(len(shared), _MAX_POINTS)).round().astype(int)
    return shared[kept]


def curve_band(config: ConfigResult, curves: dict[str, list[Point]]) -> CurveBand | None:
    """The band over the steps that all its seeds share, so that one seed ending does not look like a change in score.

    Seeds are always compared at equal steps. On a time axis, a step is drawn at the mean time of reaching it.
    """
    evaluated_runs = [run for run in config.searched_runs if curves[run.location]]
    scored_runs = [run for run in evaluated_runs if run.score is not None]
    seeds = [np.array(curves[run.location]).T for run in scored_runs or evaluated_runs]  # each [3, evaluations]
    if not seeds:
        return None
    shared = _shared_steps([steps for steps, _, _ in seeds])
    seconds_of_seeds = [np.interp(shared, steps, seconds) for steps, seconds, _ in seeds]
    scores_of_seeds = [np.interp(shared, steps, scores) for steps, _, scores in seeds]
    ordered = np.sort(scores_of_seeds, axis=0)  # [seeds, shared steps]
    trimmed = trimmed_count(len(seeds))
    return CurveBand(
        steps=shared,
        seconds=np.mean(seconds_of_seeds, axis=0),
        iqm=ordered[trimmed : len(seeds) - trimmed].mean(axis=0),
        low=ordered[0],
        high=ordered[-1],
    )


def flag_collapses(runs: list[RunResult], sign: int) -> None:
    """Flag each run that ended having lost more than half of its rise in score.

    `runs` share a task. A rise counts only if it spans a quarter of all their scores, or else the noise of a run
    that never learnt would look like one.
    """
    all_scores = [sign * point.score for run in runs for point in run.curve]
    if not all_scores:
        return
    lowest = min(all_scores)
    spread = max(all_scores) - lowest
    for run in runs:
        scores = [sign * point.score for point in run.curve]
        if not scores:
            continue
        peak = max(scores)
        until_peak = scores[: scores.index(peak) + 1]
        start = lowest if run.parent else min(until_peak)  # a copy's parent did the first part of its rise
        rise = peak - start
        fall = peak - scores[-1]
        run.collapsed = rise > spread / 4 and fall > rise / 2
