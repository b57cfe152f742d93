"""Every metric that runs have stored: as rows, and as an objective to rank by in place of the study's own."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from seedpod.reports.formatting import counted, format_names, printable
from seedpod.reports.learning_notes import DIAGNOSIS_PREFIX
from seedpod.reports.records import ConfigResult, RunResult
from seedpod_core.errors import InputError
from seedpod_core.planner.configurations import ComparisonGroup
from seedpod_core.runs import RunStore
from seedpod_core.store import open_store
from seedpod_core.study_runs import reader_threads

Rows = list[dict[str, Any]]

_GOALS = ("maximize", "minimize")
_PREFIXES = ("", "eval/", "eval/info/")
_RUNS_AT_ONCE = 50


def read_metrics(runs: Sequence[RunResult], having: str | None = None) -> Iterator[Rows]:
    """Each run's rows, in order. A run that has not begun, or that the report leaves out, has none."""

    def read(run: RunResult) -> Rows:
        return RunStore(run.location).metrics(having) if run.is_stored else []

    for start in range(0, len(runs), _RUNS_AT_ONCE):  # so that a large study's rows are never all in memory
        batch = runs[start : start + _RUNS_AT_ONCE]
        with ThreadPoolExecutor(reader_threads(open_store(batch[0].location))) as pool:
            rows_of_runs = list(pool.map(read, batch))
        yield from rows_of_runs


def _stored_name(runs: Sequence[RunResult], objective: str) -> str:
    """The metric that `objective` means: itself, else the evaluation's, else that in the evaluation's `info`."""
    names: set[str] = set()
    for run in runs:
        (rows,) = read_metrics([run])
        names.update(name for row in rows for name in row if name != "step" and not name.startswith(DIAGNOSIS_PREFIX))
        for prefix in _PREFIXES:
            if prefix + objective in names:
                return prefix + objective
    choices = f"Choose from: {printable(', '.join(sorted(names)))}." if names else "They have stored no metrics yet."
    raise InputError(f"--objective: no run has stored {objective!r}. {choices}")


def _rescore(run: RunResult, rows: Rows, metric: str) -> None:
    """Each score becomes the metric's latest value by then, since not every row has every metric."""
    steps = [row["step"] for row in rows]

    def value_at(step: int) -> float | None:
        count = bisect_right(steps, step)
        return float(rows[count - 1][metric]) if count else None

    had_scores = any(score is not None for score in run.scores.values())
    run.curve = [point._replace(score=value) for point in run.curve if (value := value_at(point.step)) is not None]
    run.scores = {
        until: None if score is None else value_at(run.end_steps[until]) for until, score in run.scores.items()
    }
    run.lacks_objective = had_scores and all(score is None for score in run.scores.values())


def rank_by(configs: Sequence[ConfigResult], objective: str, goal: str | None) -> list[str]:
    """Replace the scores and curves of `configs` with those of a stored metric, and return any warnings."""
    if goal not in (None, *_GOALS):
        raise InputError(f"--goal: {goal!r} is not {' or '.join(_GOALS)}.")
    runs = [run for config in configs for run in config.runs]
    metric = _stored_name(runs, objective)
    for run, rows in zip(runs, read_metrics(runs, having=metric), strict=True):
        _rescore(run, rows, metric)

    warnings = []
    for config in configs:
        own = config.comparison_group
        is_own = metric in ("eval/score", f"eval/{own.objective}", f"eval/info/{own.objective}")
        name = own.objective if is_own else _display_name(metric)
        config.comparison_group = ComparisonGroup(own.task, name, goal or (own.goal if is_own else "maximize"))
        if config.stopped and config.comparison_group != own:
            warnings.append(
                f"The search of {config.study} stopped configurations by their {own.objective}, so the best by "
                f"{name} may be among those that it stopped."
            )
    if lacking := [run.name for run in runs if run.lacks_objective]:
        warnings.append(
            f"{counted(len(lacking), 'run')} stored no {metric}, and got no score: {format_names(lacking)}."
        )
    return list(dict.fromkeys(warnings))


def _display_name(metric: str) -> str:
    """An evaluation's metric, as `evaluation.objective` would name it."""
    name = metric.removeprefix("eval/")
    return name if name in ("info/return", "info/length") or name == metric else name.removeprefix("info/")
