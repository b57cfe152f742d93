"""A study's progress on standard error: live bars on a terminal, plain lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from seedpod.local.progress import RunProgress, StudyProgress, tally
from seedpod.reports.words import figure, printable

_LINE_SECONDS = 30


def _pace(run: RunProgress) -> str:
    if not run.steps_per_second:
        return "starting"
    minutes, seconds = divmod(round(max(0, run.steps - run.step) / run.steps_per_second), 60)
    return f"score {figure(run.score)}, {run.steps_per_second:,.0f} steps/s, {minutes}:{seconds:02d} left"


def _bars(progress: StudyProgress) -> Group:
    table = Table.grid(padding=(0, 2))
    for run in progress.runs:
        if run.phase == "running":
            table.add_row(run.name, ProgressBar(run.steps, run.step, width=20), f"{run.step:,}", _pace(run))
    return Group(table, Text(tally(progress), style="bold"))


@contextmanager
def display(console: Console | None = None) -> Iterator[Callable[[StudyProgress], None]]:
    """A callback for `run`'s `on_progress`."""
    console = console or Console(stderr=True)
    printed = time.monotonic()

    def say(lines: list[str]) -> None:
        for line in lines:
            console.print(Text(printable(line)), soft_wrap=True)

    def log(progress: StudyProgress) -> None:
        nonlocal printed
        say(progress.news)
        if time.monotonic() - printed >= _LINE_SECONDS:
            printed = time.monotonic()
            running = (run for run in progress.runs if run.phase == "running")
            say([f"{run.name}: step {run.step:,} of {run.steps:,}, {_pace(run)}" for run in running])
            say([tally(progress)])

    def draw(progress: StudyProgress) -> None:
        say(progress.news)
        live.update(_bars(progress), refresh=True)

    if not console.is_terminal:
        yield log
        return
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield draw
