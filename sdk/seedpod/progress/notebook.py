"""A study's progress, redrawn in place in a notebook's cell."""

import html
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from seedpod.progress.state import RunState, StudyState, is_local, phase_counts_text, phase_of, score_text, speed_text

_REDRAW_SECONDS = 0.5
_MAX_ROWS = 30
_SHOWN_FIRST = ("Running", "Retrying", "Failed")
_COLUMNS = ("RUN", "STATE", "", "STEP", "SCORE", "STEPS/S")


def in_notebook() -> bool:
    """Whether this process is a Jupyter kernel."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def notebook_display() -> Iterator[Callable[[StudyState], None]]:
    """Yield a callback that shows each state that it is given. The last one stays in the cell."""
    from IPython.display import HTML, display

    cell = display(HTML("Starting…"), display_id=True)
    latest: StudyState | None = None
    drawn_at = -math.inf

    def redraw(study: StudyState) -> None:
        nonlocal latest, drawn_at
        latest = study
        for line in study.news:
            if line.startswith("warning: "):
                print(line, file=sys.stderr)
        if time.monotonic() - drawn_at >= _REDRAW_SECONDS:
            drawn_at = time.monotonic()
            cell.update(HTML(progress_html(study)))

    try:
        yield redraw
    finally:
        if latest is not None:
            cell.update(HTML(progress_html(latest)))


def progress_html(study: StudyState) -> str:
    """A table of the runs. Those on this machine each have a progress bar."""
    if not is_local(study):
        return study._repr_html_()
    by_interest = sorted(study.runs, key=lambda run: run.state not in _SHOWN_FIRST)
    shown = sorted(by_interest[:_MAX_ROWS], key=lambda run: run.name)
    header = "".join(f"<th>{title}</th>" for title in _COLUMNS)
    rows = "".join(map(_row_with_bar, shown))
    return f"<p><b>{html.escape(phase_counts_text(study))}</b></p><table><tr>{header}</tr>{rows}</table>"


def _row_with_bar(run: RunState) -> str:
    bar = f'<progress value="{run.step}" max="{run.steps}"></progress>'
    cells = (html.escape(run.name), phase_of(run), bar, f"{run.step:,}", score_text(run), speed_text(run))
    return "<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>"
