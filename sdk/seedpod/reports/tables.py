"""Results as text for a terminal, as plain values for JSON, and as rows for CSV and pandas."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from seedpod.reports.ranking import verdict
from seedpod.reports.records import ConfigResult, RunResult
from seedpod.reports.words import between, figure, printable, short, spelt

_MOST_ROWS = 30
_MOST_SEEDS = 8
_FORMULA_STARTS = ("=", "+", "-", "@")


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows under a header, in columns. A column with nothing under its header is left out."""
    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
    columns = [column for column in zip(*cells, strict=True) if any(cell not in ("", "-") for cell in column[1:])]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


def parameter_keys(configs: Sequence[ConfigResult]) -> dict[str, str]:
    """Each searched key, with its last part as a heading where no other key ends the same."""
    keys = list(dict.fromkeys(key for config in configs for key in config.parameters))
    ends = [key.rpartition(".")[2] for key in keys]
    return {key: end if ends.count(end) == 1 else key for key, end in zip(keys, ends, strict=True)}


def seed_scores(runs: Sequence[RunResult]) -> list[str]:
    """Each seed's score, or why it has none."""
    return ["failed" if run.phase == "failed" and run.score is None else figure(run.score) for run in runs]


def _row(config: ConfigResult, keys: Sequence[str]) -> list[str]:
    seeds, fresh = seed_scores(config.searched_runs), config.confirmed
    return [
        str(config.rank),
        config.label.partition("-")[0] if config.label == config.name and keys else config.label,
        *(spelt(config.parameters[key]) if key in config.parameters else "" for key in keys),
        short(config.steps),
        figure(config.iqm),
        between(config.interval),
        " ".join(seeds[:_MOST_SEEDS]) + (f" +{len(seeds) - _MOST_SEEDS} more" if len(seeds) > _MOST_SEEDS else ""),
        "" if config.best_beats is None else f"{config.best_beats:.2f}",
        f"{figure(fresh.iqm)} ({between(fresh.interval)})" if fresh else "",
        ", ".join(config.flags),
    ]


def ranking_text(ranked: list[ConfigResult]) -> str:
    """One task's ranking, and what it means."""
    group = ranked[0].comparison_group
    keys = {key: end for key, end in parameter_keys(ranked).items() if key != "task"}
    header = ["#", "name", *keys.values(), "steps", "IQM", "95% interval", "seeds", "P(best wins)", "fresh seeds", ""]
    lines = [printable(f"{group.task}: {group.objective}, {'higher' if group.sign > 0 else 'lower'} is better")]
    lines += aligned([header, *(_row(config, list(keys)) for config in ranked[:_MOST_ROWS])])
    if rest := ranked[_MOST_ROWS:]:
        failed = sum(run.phase == "failed" for config in rest for run in config.runs)
        lines.append(f"... and {len(rest):,} more, with {failed:,} failed runs. The page and the CSV have them all.")
    return "\n".join([*lines, "", *map(printable, verdict(ranked))])


def _plain_run(run: RunResult, curves: bool) -> dict[str, Any]:
    fields = (
        "name",
        "location",
        "seed",
        "phase",
        "fresh",
        "parent",
        "score",
        "trained",
        "error",
        "collapsed",
        "videos",
    )
    curve = {"curve": [point._asdict() for point in run.curve]} if curves else {}
    return {name: getattr(run, name) for name in fields} | curve


def plain_config(config: ConfigResult, curves: bool) -> dict[str, Any]:
    """A configuration as camelCase JSON values."""
    fields = ("study", "name", "parameters", "rank", "phase", "steps", "scores", "iqm", "behind", "parent", "command")
    confirmed = config.confirmed
    return {name: getattr(config, name) for name in fields} | {
        **config.comparison_group._asdict(),
        "interval": config.interval and list(config.interval),
        "bestBeats": config.best_beats,
        "confirmed": confirmed and asdict(confirmed) | {"interval": confirmed.interval and list(confirmed.interval)},
        "copiedAt": config.born if config.parent else None,
        "runs": [_plain_run(run, curves) for run in config.runs],
    }


def _identity(config: ConfigResult, run: RunResult, keys: Sequence[str]) -> dict[str, Any]:
    values = {key: config.parameters.get(key) for key in keys if key not in ("task", "steps")}
    return {
        "study": config.study,
        "configuration": config.name,
        "task": config.comparison_group.task,
        **{key: spelt(value) if isinstance(value, list | dict) else value for key, value in values.items()},
        "run": run.name,
        "seed": run.seed,
        "fresh": run.fresh,
    }


def run_rows(configs: Sequence[ConfigResult]) -> Iterator[dict[str, Any]]:
    """A row for each run, with its configuration's rank and summary."""
    keys = list(parameter_keys(configs))
    for config in configs:
        for run in config.runs:
            summary = config.confirmed if run.fresh and config.confirmed else config
            low, high = summary.interval or (None, None)
            yield _identity(config, run, keys) | {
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
            }


def curve_rows(configs: Sequence[ConfigResult]) -> Iterator[dict[str, Any]]:
    """A row for each evaluation of each run."""
    keys = list(parameter_keys(configs))
    for config in configs:
        for run in config.runs:
            identity = _identity(config, run, keys)
            yield from (identity | point._asdict() for point in run.curve)


def _inert(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula. Numbers are not text, so negative ones stay as they are."""
    if isinstance(cell, str) and (cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r"))):
        return f"'{cell}"
    return cell


def csv_text(rows: Iterator[dict[str, Any]]) -> str:
    """`rows` under a header."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # where ; parts the cells, unquoted text would be split
    for index, row in enumerate(rows):
        writer.writerows([map(_inert, row)] if index == 0 else [])
        writer.writerow(map(_inert, row.values()))
    return text.getvalue()
