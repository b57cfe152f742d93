"""What a study on a cluster is doing, for programs, terminals and notebooks."""

import html
from typing import TYPE_CHECKING

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.spec.base import Model
from seedpod_operator.client import RunCounts

if TYPE_CHECKING:
    from rich.console import RenderableType

_COLUMNS = ("RUN", "STATE", "STEP", "SCORE", "STEPS/S", "NOTE")


def _one_line(message: str | None) -> str:
    """A message can quote a user's program, so it may hold anything, also codes that steer a terminal."""
    return " ".join("".join(char if char.isprintable() else " " for char in message or "").split())


class RunState(Model):
    """One run. While it trains, the figures are those of its pod's latest report."""

    name: str
    state: str
    """Waiting, Starting, Running, Retrying, Paused, Suspended, Succeeded, Stopped or Failed."""
    step: int = 0
    steps: int | None = None
    """The step that its pod is heading for."""
    score: float | None = None
    steps_per_second: float | None = None
    failures: int = 0
    disruptions: int = 0
    workload: str | None = None
    message: str | None = None

    def cells(self) -> tuple[str, ...]:
        counts = {"failures": self.failures, "disruptions": self.disruptions}
        notes = [f"{what}: {count}." for what, count in counts.items() if count] + [_one_line(self.message)]
        return (
            self.name,
            self.state,
            f"{self.step:,}" + (f"/{self.steps:,}" if self.steps else ""),
            "" if self.score is None else f"{self.score:,.6g}",
            f"{self.steps_per_second:,.0f}" if self.steps_per_second else "",
            " ".join(notes).strip(),
        )


class StudyState(Model):
    """A study, as the operator last saw it."""

    name: str
    namespace: str
    output: str
    phase: str
    """Pending, Running, Stalled, Suspended, Succeeded, Failed or Invalid."""
    message: str = ""
    finished: bool = False
    """Whether the operator has ended the study as it is now specified, for better or worse."""
    succeeded: bool = False
    backend: str | None = None
    counts: RunCounts = RunCounts()
    best: RunState | None = None
    runs: list[RunState] = []
    """Up to 50, active and failed ones first. `seedpod.report` has them all."""
    tensorboard: str | None = None
    """The Service that serves its TensorBoard."""

    def raise_if_failed(self) -> None:
        """Raise an InputError for a study that was refused, and a SeedpodError for one that failed."""
        if self.finished and not self.succeeded:
            if self.phase == "Invalid":
                raise InputError(f"The study {self.name} was refused: {self.message}")
            raise SeedpodError(f"The study {self.name} failed: {self.message} See `seedpod logs {self.name}`.")

    def headline(self) -> str:
        return f"{self.name}: {self.phase}. {_one_line(self.message)}".strip()

    def _footnotes(self) -> list[str]:
        unlisted = self.counts.total - len(self.runs)
        return [f"and {unlisted:,} more runs"] * (unlisted > 0 and bool(self.runs)) + [f"Output: {self.output}"]

    def table(self) -> "RenderableType":
        """The study for a Rich console or live display."""
        from rich.console import Group
        from rich.table import Table
        from rich.text import Text

        table = Table(*_COLUMNS, box=None, pad_edge=False)
        for run in self.runs:
            table.add_row(*map(Text, run.cells()))
        return Group(Text(self.headline()), *[table] * bool(self.runs), *map(Text, self._footnotes()))

    def __str__(self) -> str:
        rows = aligned([_COLUMNS, *(run.cells() for run in self.runs)]) if self.runs else []
        return "\n".join([self.headline(), *rows, *self._footnotes()])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: tuple[str, ...]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        rows = row("th", _COLUMNS) + "".join(row("td", run.cells()) for run in self.runs) if self.runs else ""
        notes = "<br>".join(map(html.escape, self._footnotes()))
        return f"<p><b>{html.escape(self.headline())}</b></p><table>{rows}</table><p>{notes}</p>"


def aligned(rows: list[tuple[str, ...]]) -> list[str]:
    """Rows as lines of columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def listing(states: list[StudyState]) -> str:
    """One line for each study."""
    rows: list[tuple[str, ...]] = [("NAME", "PHASE", "ENDED", "BEST", "OUTPUT")]
    for state in states:
        counts = state.counts
        ended = f"{counts.succeeded + counts.stopped + counts.failed}/{counts.total}"
        rows.append((state.name, state.phase, ended, state.best.cells()[3] if state.best else "", state.output))
    return "\n".join(aligned(rows)) if states else "There are no studies in this namespace."
