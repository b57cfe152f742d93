"""A study's progress on standard error: a live table on a terminal, plain lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live

from seedpod.progress.state import RunState, StudyState

_LINE_SECONDS = 30


def _line(run: RunState) -> str:
    name, state, step, score, speed, note = run.cells()
    figures = [state, f"step {step}", score and f"score {score}", speed and f"{speed} steps/s"]
    return f"{name}: {', '.join(filter(None, figures))}. {note}".strip()


@contextmanager
def display(console: Console | None = None) -> Iterator[Callable[[StudyState], None]]:
    """A callback for `wait`'s `on_progress`."""
    console = console or Console(stderr=True)
    printed: dict[str | None, tuple[object, float]] = {}

    def say(key: str | None, news: object, line: str, again_after: float = float("inf")) -> None:
        before, at = printed.get(key, (None, 0.0))
        if news != before or time.monotonic() - at >= again_after:
            printed[key] = (news, time.monotonic())
            console.out(line, highlight=False)

    def log(state: StudyState) -> None:
        say(None, state.headline(), state.headline())
        for run in state.runs:
            news = (run.state, run.message, run.steps is None)
            if run.state == "Running":
                say(run.name, news, _line(run), _LINE_SECONDS)
            elif run.state != "Waiting":
                say(run.name, news, _line(run))

    if not console.is_terminal:
        yield log
        return
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield lambda state: live.update(state.table(), refresh=True)
