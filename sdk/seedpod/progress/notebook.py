"""A study's progress, redrawn in place in a notebook."""

import html
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from seedpod.local.progress import RunProgress, StudyProgress, tally

_REDRAW_SECONDS = 0.5
_MOST_ROWS = 30


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def live_cell(draw: Callable[[Any], str]) -> Iterator[Callable[[Any], None]]:
    """A callback that shows each report as HTML, the last one for good."""
    from IPython.display import HTML, display

    handle = display(HTML("Starting…"), display_id=True)
    latest, drawn_at = None, -math.inf

    def update(report: Any) -> None:
        nonlocal latest, drawn_at
        latest = report
        if time.monotonic() - drawn_at >= _REDRAW_SECONDS:
            drawn_at = time.monotonic()
            handle.update(HTML(draw(report)))

    try:
        yield update
    finally:
        if latest is not None:
            handle.update(HTML(draw(latest)))


def draw_progress(progress: StudyProgress) -> str:
    shown = sorted(progress.runs, key=lambda run: run.phase not in ("running", "retrying", "failed"))[:_MOST_ROWS]
    head = "".join(f"<th>{title}</th>" for title in ("RUN", "STATE", "", "STEP", "SCORE", "STEPS/S"))
    rows = "".join(map(_row, sorted(shown, key=lambda run: run.name)))
    return f"<p><b>{html.escape(tally(progress))}</b></p><table><tr>{head}</tr>{rows}</table>"


def _row(run: RunProgress) -> str:
    cells = (
        html.escape(run.name),
        run.phase,
        f'<progress value="{run.step}" max="{run.steps}"></progress>',
        f"{run.step:,}",
        "" if run.score is None else f"{run.score:,.6g}",
        f"{run.steps_per_second:,.0f}" if run.steps_per_second else "",
    )
    return "<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>"
