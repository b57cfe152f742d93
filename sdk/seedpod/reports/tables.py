"""Results as text tables for a terminal."""

from collections.abc import Sequence
from typing import Any

from seedpod.reports.across_tasks import AcrossTasks
from seedpod.reports.formatting import format_count, format_interval, format_score, format_setting, printable
from seedpod.reports.learning_notes import learning_notes
from seedpod.reports.records import ConfigResult, RunResult, StudyInfo
from seedpod.reports.settings import setting_columns, setting_value
from seedpod.reports.verdict import verdict

_MAX_ROWS = 30
_MAX_SEEDS = 8
_MAX_SETTING_LENGTH = 60
_OWN_HEADINGS = ("name", "steps", "seeds")


def align_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table whose first row is its header. A column with nothing under its header is left out."""
    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
    columns = []
    for column in zip(*cells, strict=True):
        if any(cell not in ("", "-") for cell in column[1:]):
            width = max(len(cell) for cell in column)
            columns.append([cell.ljust(width) for cell in column])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def key_headings(keys: Sequence[str]) -> dict[str, str]:
    """A column heading for each dotted key: its last part, unless another column would have the same."""
    last_parts = {key: key.rpartition(".")[2] for key in keys}
    all_parts = [*last_parts.values(), *_OWN_HEADINGS]
    headings = {key: part if all_parts.count(part) == 1 else key for key, part in last_parts.items()}
    if "steps" in headings:
        headings["steps"] = "budget"
    return headings


def headings_within_task(ranked: Sequence[ConfigResult]) -> dict[str, str]:
    """The headings of the settings in one task's ranking, where a column for `task` would say nothing."""
    return key_headings([key for key in setting_columns(ranked) if key != "task"])


def setting_cell(config: ConfigResult, key: str) -> str:
    """The configuration's value for a column. It is empty for a setting that it lacks."""
    return format_setting(setting_value(config, key, absent=""))


def short_name(config: ConfigResult) -> str:
    """Its name beside the columns of its settings, which the rest of a searched configuration's name only repeats."""
    is_from_search = config.label == config.name != config.study and config.parameters.keys() - {"task"}
    return config.name.partition("-")[0] if is_from_search else config.label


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


def _score_cells(config: ConfigResult) -> list[str]:
    return [format_count(config.steps), format_score(config.iqm), format_interval(config.interval), _seeds_cell(config)]


def _title(config: ConfigResult, with_task: bool = True) -> str:
    group = config.comparison_group
    direction = "higher" if group.sign > 0 else "lower"
    task = f"{group.task}: " if with_task else ""
    return printable(f"{task}{group.objective}, {direction} is better")


def _ranking_row(config: ConfigResult, keys: Sequence[str]) -> list[str]:
    return [
        str(config.rank),
        short_name(config),
        *(setting_cell(config, key) for key in keys),
        *_score_cells(config),
        "" if config.best_beats is None else f"{config.best_beats:.2f}",
        _fresh_seeds_cell(config),
        ", ".join(config.flags),
    ]


def ranking_table(ranked: list[ConfigResult]) -> str:
    """One task's ranking, followed by its verdict."""
    headings = headings_within_task(ranked)
    header = ["#", "name", *headings.values()]
    header += ["steps", "IQM", "95% interval", "seeds", "P(best wins)", "fresh seeds", ""]
    rows = [_ranking_row(config, list(headings)) for config in ranked[:_MAX_ROWS]]
    lines = [_title(ranked[0]), *align_columns([header, *rows])]
    hidden = ranked[_MAX_ROWS:]
    if hidden:
        failed = sum(run.phase == "failed" for config in hidden for run in config.runs)
        lines.append(f"... and {len(hidden):,} more, with {failed:,} failed runs. The page and the CSV have them all.")
    sentences = [printable(sentence) for sentence in (*verdict(ranked), *learning_notes(ranked))]
    return "\n".join([*lines, "", *sentences])


def sweep_table(sweeps: Sequence[Sequence[ConfigResult]], swept: Sequence[dict[str, Any]]) -> str:
    """A row for each configuration of one task, under each of the `swept` settings. `sweeps` has those results."""
    shown = sweeps[:_MAX_ROWS]
    firsts = [sweep[0] for sweep in shown]
    headings = headings_within_task(firsts)
    swept_headings = [
        f"eval {each}" if each in headings.values() else each for each in key_headings(list(swept[0])).values()
    ]
    rows = [["name", *headings.values(), *swept_headings, "steps", "IQM", "95% interval", "seeds", "fresh seeds", ""]]
    for sweep in shown:
        for config, settings in zip(sweep, swept, strict=True):
            values = [*(setting_cell(config, key) for key in headings), *map(format_setting, settings.values())]
            rows.append(
                [short_name(config), *values, *_score_cells(config), _fresh_seeds_cell(config), ", ".join(config.flags)]
            )
    lines = [_title(firsts[0], with_task="task" not in swept[0]), *align_columns(rows)]
    if len(sweeps) > len(shown):
        lines.append(f"... and {len(sweeps) - len(shown):,} more configurations. The CSV and the JSON have them all.")
    return "\n".join(lines)


def across_tasks_table(across: AcrossTasks) -> str:
    """The normalised IQM of each method over all tasks."""
    rows = [["#", "name", "IQM", "95% interval"]]
    for rank, method in enumerate(across.methods[:_MAX_ROWS], start=1):
        rows.append([str(rank), method.label, format_score(method.iqm), format_interval(method.interval)])
    lines = [f"Over all {len(across.scales)} tasks: normalised score, higher is better", *align_columns(rows)]
    if len(across.methods) > _MAX_ROWS:
        lines.append(f"... and {len(across.methods) - _MAX_ROWS:,} more. The page and the JSON have them all.")
    return "\n".join([*lines, "", *map(printable, across.notes)])


def differences_table(studies: Sequence[StudyInfo], differences: dict[str, list[Any]]) -> str:
    """A row for each setting in which the studies differ, and a column for each study."""
    rows = [["differences", *(study.name for study in studies)]]
    for key, values in differences.items():
        cells = [format_setting(value)[:_MAX_SETTING_LENGTH] for value in values]
        rows.append([key, *cells])
    return "\n".join(align_columns(rows))
