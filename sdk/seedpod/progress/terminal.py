"""A study's progress on standard error: redrawn in place on a terminal, and as plain lines in a log.

A study on this machine shows its news and a bar for each running run. One on a cluster shows a table of its runs, since
they also queue, start and get disrupted.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from seedpod.progress.state import RunState, StudyState, is_local, phase_counts_text
from seedpod.reports.formatting import format_score, printable

_LOG_INTERVAL_SECONDS = 30


@contextmanager
def terminal_display(console: Console | None = None) -> Iterator[Callable[[StudyState], None]]:
    """Yield a callback that shows each state that it is given."""
    console = console or Console(stderr=True)
    if not console.is_terminal:
        yield _ProgressLog(console).show
        return
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:

        def redraw(study: StudyState) -> None:
            _print_lines(console, study.news)
            live.update(_progress_bars(study) if is_local(study) else study.table(), refresh=True)

        yield redraw


class _ProgressLog:
    """Prints what has changed, and the figures of running runs at intervals, so that a log stays short."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._summary_printed_at = time.monotonic()
        self._headline: str | None = None
        self._run_statuses: dict[str, object] = {}
        self._run_printed_at: dict[str, float] = {}

    def show(self, study: StudyState) -> None:
        _print_lines(self._console, study.news)
        if is_local(study):
            self._print_summary_if_due(study)
        else:
            self._print_changes(study)

    def _print_summary_if_due(self, study: StudyState) -> None:
        if time.monotonic() - self._summary_printed_at < _LOG_INTERVAL_SECONDS:
            return
        self._summary_printed_at = time.monotonic()
        lines = [f"{run.name}: step {run.step:,} of {run.steps:,}, {_live_figures(run)}" for run in _running(study)]
        _print_lines(self._console, [*lines, phase_counts_text(study)])

    def _print_changes(self, study: StudyState) -> None:
        if study.headline() != self._headline:
            self._headline = study.headline()
            self._console.out(self._headline, highlight=False)
        for run in study.runs:
            if run.state == "Waiting":
                continue
            has_live_figures = run.steps is not None
            status = (run.state, run.message, has_live_figures)
            quiet_seconds = time.monotonic() - self._run_printed_at.get(run.name, -math.inf)
            is_due = run.state == "Running" and quiet_seconds >= _LOG_INTERVAL_SECONDS
            if is_due or status != self._run_statuses.get(run.name):
                self._run_statuses[run.name] = status
                self._run_printed_at[run.name] = time.monotonic()
                self._console.out(_status_line(run), highlight=False)


def _print_lines(console: Console, lines: list[str]) -> None:
    for line in lines:
        console.print(Text(printable(line)), soft_wrap=True)


def _running(study: StudyState) -> list[RunState]:
    return [run for run in study.runs if run.state == "Running"]


def _progress_bars(study: StudyState) -> Group:
    table = Table.grid(padding=(0, 2))
    for run in _running(study):
        table.add_row(run.name, ProgressBar(run.steps, run.step, width=20), f"{run.step:,}", _live_figures(run))
    return Group(table, Text(phase_counts_text(study), style="bold"))


def _live_figures(run: RunState) -> str:
    """The score, the speed and the time left."""
    if not run.steps_per_second:
        return "starting"
    steps_left = max(0, (run.steps or 0) - run.step)
    minutes, seconds = divmod(round(steps_left / run.steps_per_second), 60)
    return f"score {format_score(run.score)}, {run.steps_per_second:,.0f} steps/s, {minutes}:{seconds:02d} left"


def _status_line(run: RunState) -> str:
    name, state, step, score, speed, note = run.cells()
    parts = [state, f"step {step}"]
    if score:
        parts.append(f"score {score}")
    if speed:
        parts.append(f"{speed} steps/s")
    return f"{name}: {', '.join(parts)}. {note}".strip()
