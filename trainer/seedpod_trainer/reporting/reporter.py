"""The one way by which a run's metrics reach its writers, its log and its display."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from seedpod_core.orders import Progress
from seedpod_core.policy.observations import Arrays
from seedpod_core.runs import Attempt, diagnosis
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.reporting.display import Display, describe_progress
from seedpod_trainer.reporting.timing import Stopwatch
from seedpod_trainer.reporting.writers import Writer

SUMMARY_SECONDS = 10


class Reporter:
    """Gathers the metrics of one step into a row, adds the timings, and sends the row on."""

    def __init__(
        self,
        attempt: Attempt,
        writers: Sequence[Writer],
        display: Display,
        stopwatch: Stopwatch,
        start: Progress,
        seconds: float,
    ) -> None:
        self.progress = start
        self.seconds = seconds
        """The run's wall time, over all its attempts."""
        self._attempt = attempt
        self._history: list[diagnosis.Row] = []
        self._writers = writers
        self._display = display
        self._stopwatch = stopwatch
        self._first_step = start.step
        self._row: dict[str, float] = {}
        self._seconds_by_phase: Counter[str] = Counter()
        self._last_summary = time.monotonic()
        display.progress(start)

    def print(self, line: str) -> None:
        """Show a line, and keep it in the run's log."""
        self._attempt.log(line)
        self._display.print(line)

    def add(self, metrics: Mapping[str, float]) -> None:
        """Add metrics to the next row."""
        self._row |= metrics

    def remember(self, rows: Iterable[diagnosis.Row]) -> None:
        """Keep what a diagnosis needs of these rows, which an earlier attempt may have written."""
        self._history += [{key: row[key] for key in diagnosis.METRICS if key in row} for row in rows]

    def add_diagnosis(self, spec: TrainSpec, step: int) -> list[str]:
        """Add to the run's last row why it is not learning. Returns that in words."""
        findings = diagnosis.diagnose(spec, [*self._history, {"step": step, **self._row}])
        self.add(findings)
        return diagnosis.notes(findings)

    def write_row(self, step: int) -> None:
        """Write what has been added as the row of `step`, if anything has."""
        if not self._row:
            return
        row = self._row
        self._row = {}
        self.remember([{"step": step, **row}])
        laps = self._stopwatch.take()
        self._seconds_by_phase.update(laps)
        self.seconds += sum(laps.values())
        training_seconds = self._seconds_by_phase.total() - self._seconds_by_phase["start"]
        speed = (step - self._first_step) / training_seconds

        row |= {f"time/{phase}": seconds for phase, seconds in laps.items()}
        row["seconds"] = self.seconds
        if speed:
            row["speed/stepsPerSecond"] = speed
        for writer in self._writers:
            writer.scalars(step, row)

        score = row.get("eval/score", self.progress.score)
        self.progress = Progress(step=step, until=self.progress.until, score=score, steps_per_second=speed)
        self._display.progress(self.progress)
        if "eval/score" in row or time.monotonic() - self._last_summary > SUMMARY_SECONDS:
            self._summarize()

    def write_histograms(self, step: int, arrays: Arrays) -> None:
        for writer in self._writers:
            writer.histograms(step, arrays)

    def print_time_spent(self) -> None:
        total = self._seconds_by_phase.total()
        shares = ", ".join(f"{phase} {seconds / total:.0%}" for phase, seconds in self._seconds_by_phase.items())
        self.print(f"{total:,.1f} s: {shares}")

    def close(self) -> None:
        for writer in self._writers:
            writer.close()

    def _summarize(self) -> None:
        self._last_summary = time.monotonic()
        line = f"step {self.progress.step:,} of {self.progress.until:,}: {describe_progress(self.progress)}"
        self._attempt.log(line)
        self._display.summary(line)
