"""The trainer's notes on why runs did not learn, gathered so that a large study gives only a few lines."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from seedpod.reports.formatting import counted, format_names
from seedpod.reports.records import ConfigResult, RunResult
from seedpod_core.runs.diagnosis import notes

DIAGNOSIS_PREFIX = "diagnosis/"


def notes_in(last_row: Mapping[str, Any]) -> dict[str, str]:
    """The note for each finding in a run's last row of metrics, by the finding's name."""
    findings = {key: value for key, value in last_row.items() if key.startswith(DIAGNOSIS_PREFIX)}
    return {key.removeprefix(DIAGNOSIS_PREFIX): note for key, value in findings.items() for note in notes({key: value})}


def learning_notes(ranked: list[ConfigResult]) -> list[str]:
    """A line for each kind of finding in one task's runs. It names the best configurations that have it."""
    seeds_by_finding: dict[str, list[str]] = defaultdict(list)
    runs_by_finding: dict[str, list[RunResult]] = defaultdict(list)
    for config in ranked:
        for finding in dict.fromkeys(finding for run in config.runs for finding in run.notes):
            affected = [run for run in config.runs if finding in run.notes]
            seeds_by_finding[finding].append(f"{config.label} ({len(affected)} of {counted(len(config.runs), 'seed')})")
            runs_by_finding[finding] += affected
    lines = []
    for finding, (first, *others) in runs_by_finding.items():
        has_other_figures = any(run.notes[finding] != first.notes[finding] for run in others)
        example = f", as in {first.name}" if has_other_figures else ""
        lines.append(f"{format_names(seeds_by_finding[finding])}{example}: {first.notes[finding]}")
    return lines
