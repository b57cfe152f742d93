"""How a run's progress is shown: a live bar on a terminal, plain lines anywhere else."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from seedpod_core.orders import Progress

if TYPE_CHECKING:
    import rich.progress


def describe_progress(progress: Progress) -> str:
    """The score, speed and time left."""
    score = "no score yet" if progress.score is None else f"score {progress.score:,.2f}"
    if not progress.steps_per_second:
        return score
    steps_left = max(0, progress.until - progress.step)
    minutes, seconds = divmod(round(steps_left / progress.steps_per_second), 60)
    return f"{score}, {progress.steps_per_second:,.0f} steps/s, {minutes}:{seconds:02d} left"


class Display:
    """Whoever watches a run. This one prints lines to standard error."""

    def progress(self, progress: Progress) -> None:
        """Called after every update."""

    def summary(self, line: str) -> None:
        """The progress in words, after each evaluation and every few seconds."""
        self.print(line)

    def print(self, line: str) -> None:
        sys.stderr.write(f"{line}\n")  # `print` writes the newline apart, and another thread's line may come between
        sys.stderr.flush()

    def heartbeat(self) -> None:
        """Called very often for as long as work advances, which shows that nothing hangs."""


class _ProgressBar(Display):
    def __init__(self, bar: "rich.progress.Progress") -> None:
        self._bar = bar
        self._task = bar.add_task("starting", total=None)

    def progress(self, progress: Progress) -> None:
        total = max(progress.until, progress.step)
        self._bar.update(self._task, completed=progress.step, total=total, description=describe_progress(progress))

    def summary(self, line: str) -> None:
        """The bar shows this already."""

    def print(self, line: str) -> None:
        self._bar.console.print(line, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def terminal_display(live: bool = True) -> Iterator[Display]:
    """A bar if standard error is a terminal and `live` allows it."""
    if not (live and sys.stderr.isatty()):
        yield Display()
        return
    from rich import console, progress

    columns = (progress.BarColumn(24), "{task.completed:,} steps", progress.TextColumn("{task.description}"))
    with progress.Progress(*columns, console=console.Console(stderr=True), refresh_per_second=4) as bar:
        yield _ProgressBar(bar)
