"""Learning curves over seeds, and runs that collapsed."""

from typing import Literal, NamedTuple

import numpy as np

from seedpod.reports.records import ConfigResult, Point, RunResult

Against = Literal["steps", "time"]

_POINTS = 120


class Band(NamedTuple):
    """A configuration's curve: the IQM over seeds, and its lowest and highest seed."""

    x: np.ndarray
    centre: np.ndarray
    low: np.ndarray
    high: np.ndarray


def joined_curves(configs: list[ConfigResult]) -> dict[str, list[Point]]:
    """Each run's curve by location. A copy's starts where it left its parent."""
    curves: dict[str, list[Point]] = {}
    for config in sorted(configs, key=lambda config: config.born):
        for run in config.runs:
            inherited = curves.get(f"{run.location.rpartition('/')[0]}/{run.parent}", []) if run.parent else []
            fork = [point for point in inherited if point.step <= run.inherited][-1:]
            curves[run.location] = fork + run.curve
    return curves


def band(config: ConfigResult, curves: dict[str, list[Point]], against: Against) -> Band | None:
    """Over the steps that all its seeds share, so that no seed's end looks like a change in the rest.

    Seeds are always compared at equal steps. Against time, each step stands where they reached it on average.
    """
    runs = [run for run in config.searched_runs if curves[run.location]]
    arrays = [np.array(curves[run.location]) for run in [run for run in runs if run.score is not None] or runs]
    if not arrays:
        return None
    start, end = max(array[0, 0] for array in arrays), min(array[-1, 0] for array in arrays)
    steps = np.unique(np.concatenate([array[:, 0] for array in arrays]))
    steps = steps[(steps >= min(start, end)) & (steps <= end)]
    steps = np.linspace(start, end, _POINTS) if len(steps) > _POINTS else steps
    seconds, scores = ([np.interp(steps, array[:, 0], array[:, column]) for array in arrays] for column in (1, 2))
    ordered, cut = np.sort(scores, axis=0), len(scores) // 4
    x = steps if against == "steps" else np.mean(seconds, axis=0)
    return Band(x, ordered[cut : len(scores) - cut].mean(axis=0), ordered[0], ordered[-1])


def flag_collapses(runs: list[RunResult], sign: int) -> None:
    """Flag each run that gave up more than half of its rise.

    `runs` share a task. A rise counts only if it spans a quarter of all their scores, or else the wobble of a run
    that never learnt would look like one.
    """
    everything = [sign * point.score for run in runs for point in run.curve]
    reach = max(everything) - min(everything) if everything else 0.0
    for run in runs:
        if scores := [sign * point.score for point in run.curve]:
            peak = max(scores)
            start = min(everything) if run.parent else min(scores[: scores.index(peak) + 1])
            rise = peak - start
            run.collapsed = rise > reach / 4 and peak - scores[-1] > rise / 2
