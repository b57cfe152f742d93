"""Results for other programs: plain values for JSON, and rows for CSV and pandas."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from seedpod.reports.formatting import format_setting
from seedpod.reports.records import ConfigResult, RunResult, Summary
from seedpod.reports.settings import setting_columns, setting_value
from seedpod.reports.stored_metrics import read_metrics

_FORMULA_STARTS = ("=", "+", "-", "@")


def _plain_run(run: RunResult, with_curve: bool) -> dict[str, Any]:
    plain: dict[str, Any] = {
        "name": run.name,
        "location": run.location,
        "seed": run.seed,
        "phase": run.phase,
        "fresh": run.fresh,
        "parent": run.parent,
        "score": run.score,
        "step": run.step,
        "trained": run.trained,
        "error": run.error,
        "collapsed": run.collapsed,
        "videos": run.videos,
        "notes": list(run.notes.values()),
        "redone": run.redone,
        "redos": [redone.model_dump(include={"reason", "step", "score", "error"}) for redone in run.redos],
    }
    if with_curve:
        plain["curve"] = [point._asdict() for point in run.curve]
    return plain


def _plain_interval(interval: tuple[float, float] | None) -> list[float] | None:
    return list(interval) if interval else None


def _plain_summary(summary: Summary) -> dict[str, Any]:
    return {
        "scores": list(summary.scores),
        "failed": summary.failed,
        "iqm": summary.iqm,
        "interval": _plain_interval(summary.interval),
    }


def plain_config(config: ConfigResult, with_curves: bool) -> dict[str, Any]:
    """A configuration as camelCase JSON values."""
    return {
        "study": config.study,
        "name": config.name,
        "parameters": config.parameters,
        "rank": config.rank,
        "phase": config.phase,
        "steps": config.steps,
        "scores": config.scores,
        "failed": config.failed,
        "iqm": config.iqm,
        "behind": config.behind,
        "parent": config.parent,
        "command": config.command,
        "task": config.comparison_group.task,
        "objective": config.comparison_group.objective,
        "goal": config.comparison_group.goal,
        "interval": _plain_interval(config.interval),
        "bestBeats": config.best_beats,
        "confirmed": _plain_summary(config.confirmed) if config.confirmed else None,
        "copiedAt": config.copied_at if config.parent else None,
        "runs": [_plain_run(run, with_curves) for run in config.runs],
    }


def column_keys(configs: Sequence[ConfigResult]) -> list[str]:
    """The settings that get a column: those of each task's ranking, and those that differ between tasks."""
    rankings = [list(ranked) for _, ranked in groupby(configs, key=lambda config: config.comparison_group)]
    return list(dict.fromkeys(key for group in (*rankings, configs) for key in setting_columns(group)))


def identifying_columns(config: ConfigResult, run: RunResult, keys: Sequence[str]) -> dict[str, Any]:
    """The columns that say which run a row belongs to. `keys` are the settings that get one."""
    columns: dict[str, Any] = {
        "study": config.study,
        "configuration": config.name,
        "task": config.comparison_group.task,
    }
    for key in keys:
        if key not in ("task", "steps"):  # those have columns of their own
            value = setting_value(config, key)
            columns[key] = format_setting(value) if isinstance(value, list | dict) else value
    return columns | {"run": run.name, "seed": run.seed, "fresh": run.fresh}


def run_rows(configs: Sequence[ConfigResult]) -> Iterator[dict[str, Any]]:
    """A row for each run, with its configuration's rank and summary."""
    keys = column_keys(configs)
    for config in configs:
        for run in config.runs:
            summary = config.confirmed if run.fresh and config.confirmed else config
            low, high = summary.interval or (None, None)
            yield identifying_columns(config, run, keys) | {
                "steps": config.steps,
                "score": run.score,
                "rank": config.rank,
                "iqm": summary.iqm,
                "low": low,
                "high": high,
                "phase": run.phase,
                "collapsed": run.collapsed,
                "parent": run.parent,
                "error": run.error,
                "step": run.step,
                "redone": run.redone,
            }


def curve_rows(configs: Sequence[ConfigResult]) -> Iterator[dict[str, Any]]:
    """A row for each evaluation of each run."""
    keys = column_keys(configs)
    for config in configs:
        for run in config.runs:
            columns = identifying_columns(config, run, keys)
            for point in run.curve:
                yield columns | point._asdict()


def metric_rows(configs: Sequence[ConfigResult]) -> Iterator[list[dict[str, Any]]]:
    """For each run, a row for each step at which it stored any metric."""
    keys = column_keys(configs)
    runs = [(config, run) for config in configs for run in config.runs]
    for (config, run), rows in zip(runs, read_metrics([run for _, run in runs]), strict=True):
        columns = identifying_columns(config, run, keys)
        yield [columns | row for row in rows]


def _escape_formula(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula. Numbers are not text, so negative ones stay as they are."""
    if isinstance(cell, str) and (cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r"))):
        return f"'{cell}"
    return cell


def csv_text(rows: Iterable[dict[str, Any]]) -> str:
    """`rows` as CSV, under a header with the keys of them all."""
    rows = list(rows)
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    text = io.StringIO()
    # All text is quoted, because spreadsheets in some locales would split it at a semicolon.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    if rows:
        writer.writerow(map(_escape_formula, headings))
    writer.writerows([_escape_formula(row.get(heading)) for heading in headings] for row in rows)
    return text.getvalue()
