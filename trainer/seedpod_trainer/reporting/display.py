"""How a run's progress is shown: a live bar on a terminal, plain lines anywhere else."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from seedpod_core.orders import Progress

if TYPE_CHECKING:
    import rich.progress


def describe(progress: Progress) -> str:
    """The score, speed and time left."""
    score = "no score yet" if progress.score is None else f"score {progress.score:,.2f}"
    if not progress.steps_per_second:
        return score
    minutes, seconds = divmod(round(max(0, progress.until - progress.step) / progress.steps_per_second), 60)
    return f"{score}, {progress.steps_per_second:,.0f} steps/s, {minutes}:{seconds:02d} left"


class Watcher:
    """Prints lines to standard error."""

    def progress(self, progress: Progress) -> None:
        """Called after every update."""

    def summary(self, line: str) -> None:
        """The same progress in words, now and then."""
        self.say(line)

    def say(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    def heartbeat(self) -> None:
        """Called very often for as long as work advances."""


class _Bar(Watcher):
    def __init__(self, bar: "rich.progress.Progress") -> None:
        self._bar, self._task = bar, bar.add_task("starting", total=None)

    def progress(self, progress: Progress) -> None:
        total = max(progress.until, progress.step)
        self._bar.update(self._task, completed=progress.step, total=total, description=describe(progress))

    def summary(self, line: str) -> None:
        """The bar says it already."""

    def say(self, line: str) -> None:
        self._bar.console.print(line, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def terminal_watcher(live: bool = True) -> Iterator[Watcher]:
    """A bar if standard error is a terminal and `live` allows it."""
    if not (live and sys.stderr.isatty()):
        yield Watcher()
        return
    from rich import console, progress

    columns = (progress.BarColumn(24), "{task.completed:,} steps", progress.TextColumn("{task.description}"))
    with progress.Progress(*columns, console=console.Console(stderr=True), refresh_per_second=4) as bar:
        yield _Bar(bar)
