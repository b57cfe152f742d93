"""Results as text tables for a terminal."""

from collections.abc import Sequence
from typing import Any

from seedpod.reports.formatting import format_count, format_interval, format_score, format_setting, printable
from seedpod.reports.records import ConfigResult, RunResult, StudyInfo, searched_keys
from seedpod.reports.verdict import verdict

_MAX_ROWS = 30
_MAX_SEEDS = 8
_MAX_SETTING_LENGTH = 60
_OWN_HEADINGS = ("name", "steps", "seeds")


def _align_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table whose first row is its header. A column with nothing under its header is left out."""
    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
    columns = []
    for column in zip(*cells, strict=True):
        if any(cell not in ("", "-") for cell in column[1:]):
            width = max(len(cell) for cell in column)
            columns.append([cell.ljust(width) for cell in column])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def parameter_headings(configs: Sequence[ConfigResult]) -> dict[str, str]:
    """A column heading for each searched key: its last part, unless another column would have the same."""
    last_parts = {key: key.rpartition(".")[2] for key in searched_keys(configs)}
    all_parts = [*last_parts.values(), *_OWN_HEADINGS]
    headings = {key: part if all_parts.count(part) == 1 else key for key, part in last_parts.items()}
    if "steps" in headings:
        headings["steps"] = "budget"
    return headings


def headings_within_task(ranked: Sequence[ConfigResult]) -> dict[str, str]:
    """`parameter_headings` for one task's ranking, where a column for `task` would say nothing."""
    return {key: heading for key, heading in parameter_headings(ranked).items() if key != "task"}


def seed_scores(runs: Sequence[RunResult]) -> list[str]:
    """Each seed's score, or why it has none."""
    return ["failed" if run.ended_without_score else format_score(run.score) for run in runs]


def _seeds_cell(config: ConfigResult) -> str:
    scores = seed_scores(config.searched_runs)
    cell = " ".join(scores[:_MAX_SEEDS])
    if len(scores) > _MAX_SEEDS:
        cell += f" +{len(scores) - _MAX_SEEDS} more"
    return cell


def _fresh_seeds_cell(config: ConfigResult) -> str:
    """The IQM and interval on its fresh seeds, and how many of them failed."""
    confirmed = config.confirmed
    if confirmed is None:
        return ""
    parts = []
    if confirmed.scores:
        spread = f" ({format_interval(confirmed.interval)})" if confirmed.interval else ""
        parts.append(format_score(confirmed.iqm) + spread)
    if confirmed.failed:
        parts.append(f"{confirmed.failed} of {len(config.fresh_runs)} failed")
    return ", ".join(parts)


def _ranking_row(config: ConfigResult, keys: Sequence[str]) -> list[str]:
    name = config.label
    if keys and config.label == config.name:
        name = config.name.partition("-")[0]  # the rest of the name only repeats the parameters' columns
    parameters = [format_setting(config.parameters.get(key, "")) for key in keys]
    return [
        str(config.rank),
        name,
        *parameters,
        format_count(config.steps),
        format_score(config.iqm),
        format_interval(config.interval),
        _seeds_cell(config),
        "" if config.best_beats is None else f"{config.best_beats:.2f}",
        _fresh_seeds_cell(config),
        ", ".join(config.flags),
    ]


def ranking_table(ranked: list[ConfigResult]) -> str:
    """One task's ranking, followed by its verdict."""
    group = ranked[0].comparison_group
    direction = "higher" if group.sign > 0 else "lower"
    title = printable(f"{group.task}: {group.objective}, {direction} is better")
    headings = headings_within_task(ranked)
    header = ["#", "name", *headings.values()]
    header += ["steps", "IQM", "95% interval", "seeds", "P(best wins)", "fresh seeds", ""]
    rows = [_ranking_row(config, list(headings)) for config in ranked[:_MAX_ROWS]]
    lines = [title, *_align_columns([header, *rows])]
    hidden = ranked[_MAX_ROWS:]
    if hidden:
        failed = sum(run.phase == "failed" for config in hidden for run in config.runs)
        lines.append(f"... and {len(hidden):,} more, with {failed:,} failed runs. The page and the CSV have them all.")
    sentences = [printable(sentence) for sentence in verdict(ranked)]
    return "\n".join([*lines, "", *sentences])


def differences_table(studies: Sequence[StudyInfo], differences: dict[str, list[Any]]) -> str:
    """A row for each setting in which the studies differ, and a column for each study."""
    rows = [["differences", *(study.name for study in studies)]]
    for key, values in differences.items():
        cells = [format_setting(value)[:_MAX_SETTING_LENGTH] for value in values]
        rows.append([key, *cells])
    return "\n".join(_align_columns(rows))
