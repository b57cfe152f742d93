"""The model of a study's progress. The local runner builds it from the ledger, and the client from a Study's status."""

import html
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.orders import Progress
from seedpod_core.planner import Phase
from seedpod_core.spec.base import Model
from seedpod_operator.client import RunCounts

if TYPE_CHECKING:
    from rich.console import RenderableType

# A run's phase is the planner's word, and its state is the word in a Study's status.
STATE_OF_PHASE: dict[Phase, str] = {
    "pending": "Waiting",
    "running": "Running",
    "retrying": "Retrying",
    "paused": "Paused",
    "complete": "Succeeded",
    "stopped": "Stopped",
    "failed": "Failed",
}
_PHASE_OF_STATE: dict[str, Phase] = {state: phase for phase, state in STATE_OF_PHASE.items()}
_PHASE_OF_STATE |= {"Starting": "running", "Suspended": "paused"}  # only a cluster has these states

_COLUMNS = ("RUN", "STATE", "STEP", "SCORE", "STEPS/S", "NOTE")


class RunState(Model):
    """One run. While it trains, the figures are those of its trainer's latest report."""

    name: str
    state: str
    """Waiting, Starting, Running, Retrying, Paused, Suspended, Succeeded, Stopped or Failed."""
    step: int = 0
    steps: int | None = None
    """The step that it is training towards."""
    score: float | None = None
    steps_per_second: float | None = None
    failures: int = 0
    disruptions: int = 0
    workload: str | None = None
    message: str | None = None
    configuration: str = Field("", exclude=True, repr=False)
    """The name of its configuration. Only the local runner fills this in."""

    def cells(self) -> tuple[str, ...]:
        """Its row in a table: name, state, step, score, speed and note."""
        step = f"{self.step:,}/{self.steps:,}" if self.steps else f"{self.step:,}"
        notes = []
        if self.failures:
            notes.append(f"failures: {self.failures}.")
        if self.disruptions:
            notes.append(f"disruptions: {self.disruptions}.")
        notes.append(_printable_line(self.message))
        return (self.name, self.state, step, score_text(self), speed_text(self), " ".join(notes).strip())


class StudyState(Model):
    """A study, as the operator or the local runner last saw it."""

    name: str
    namespace: str
    """Empty for a study on this machine."""
    output: str
    phase: str
    """Pending, Running, Stalled, Suspended, Succeeded, Failed or Invalid."""
    message: str = ""
    finished: bool = False
    """Whether the study, as it is now specified, has succeeded or failed."""
    succeeded: bool = False
    backend: str | None = None
    counts: RunCounts = RunCounts()
    best: RunState | None = None
    runs: list[RunState] = []
    """From a cluster, up to 50, active and failed ones first. `seedpod.report` has them all."""
    tensorboard: str | None = None
    """The Service that serves its TensorBoard."""
    news: list[str] = Field([], exclude=True, repr=False)
    """What happened since the last report, a line each. Only the local runner fills this in."""

    def raise_if_failed(self) -> None:
        """Raise an InputError for a study that was refused, and a SeedpodError for one that failed."""
        if not self.finished or self.succeeded:
            return
        if self.phase == "Invalid":
            raise InputError(f"The study {self.name} was refused: {self.message}")
        raise SeedpodError(f"The study {self.name} failed: {self.message} See `seedpod logs {self.name}`.")

    def headline(self) -> str:
        """Its name, phase and message on one line."""
        return f"{self.name}: {self.phase}. {_printable_line(self.message)}".strip()

    def table(self) -> "RenderableType":
        """The study for a Rich console or live display."""
        from rich.console import Group
        from rich.table import Table
        from rich.text import Text

        parts: list[RenderableType] = [Text(self.headline())]
        if self.runs:
            table = Table(*_COLUMNS, box=None, pad_edge=False)
            for run in self.runs:
                table.add_row(*map(Text, run.cells()))
            parts.append(table)
        parts.extend(map(Text, self._footnotes()))
        return Group(*parts)

    def __str__(self) -> str:
        lines = [self.headline()]
        if self.runs:
            lines += _align_columns([_COLUMNS, *(run.cells() for run in self.runs)])
        return "\n".join([*lines, *self._footnotes()])

    def _repr_html_(self) -> str:
        rows = ""
        if self.runs:
            rows = _html_row("th", _COLUMNS) + "".join(_html_row("td", run.cells()) for run in self.runs)
        footnotes = "<br>".join(map(html.escape, self._footnotes()))
        return f"<p><b>{html.escape(self.headline())}</b></p><table>{rows}</table><p>{footnotes}</p>"

    def _footnotes(self) -> list[str]:
        footnotes = []
        unlisted = self.counts.total - len(self.runs)
        if self.runs and unlisted > 0:
            footnotes.append(f"and {unlisted:,} more runs")
        footnotes.append(f"Output: {self.output}")
        return footnotes


def with_live_figures(run: RunState, report: Progress) -> RunState:
    """The run with the step, score and speed that its trainer has reported since its last segment ended."""
    score = run.score if report.score is None else report.score
    return run.model_copy(update={"step": report.step, "score": score, "steps_per_second": report.steps_per_second})


def is_local(study: StudyState) -> bool:
    """Whether the study runs on this machine."""
    return not study.namespace


def phase_of(run: RunState) -> Phase:
    """The run's state in the planner's words, which a study on this machine is shown in."""
    return _PHASE_OF_STATE[run.state]


def phase_counts_text(study: StudyState) -> str:
    """The study's name, and how many of its runs are in each phase. Runs that are not yet listed are pending."""
    counts = Counter(phase_of(run) for run in study.runs)
    unlisted = study.counts.total - len(study.runs)
    if unlisted > 0:
        counts["pending"] += unlisted
    phases = ", ".join(f"{count} {phase}" for phase, count in counts.items())
    return f"{study.name}: {phases}"


def score_text(run: RunState) -> str:
    return "" if run.score is None else f"{run.score:,.6g}"


def speed_text(run: RunState) -> str:
    return f"{run.steps_per_second:,.0f}" if run.steps_per_second else ""


def study_list_text(studies: Sequence[StudyState]) -> str:
    """A table with one line for each study."""
    if not studies:
        return "There are no studies in this namespace."
    rows: list[Sequence[str]] = [("NAME", "PHASE", "ENDED", "BEST", "OUTPUT")]
    for study in studies:
        counts = study.counts
        ended = counts.succeeded + counts.stopped + counts.failed
        best_score = score_text(study.best) if study.best else ""
        rows.append((study.name, study.phase, f"{ended}/{counts.total}", best_score, study.output))
    return "\n".join(_align_columns(rows))


def _printable_line(message: str | None) -> str:
    """A message can quote a user's program, so it may hold anything, a terminal's control codes included."""
    printable = "".join(char if char.isprintable() else " " for char in message or "")
    return " ".join(printable.split())


def _align_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _html_row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"
