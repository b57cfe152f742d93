"""The one way by which a run's statistics reach its writers, its log and whoever watches."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence

from seedpod_core.orders import Progress
from seedpod_core.runs import Attempt
from seedpod_trainer.reporting.display import Watcher, describe
from seedpod_trainer.reporting.timing import Stopwatch
from seedpod_trainer.reporting.writers import Writer

SUMMARY_SECONDS = 10


class Reporter:
    """Gathers the numbers of one step into a row, and sends it on. `seconds` is the run's wall time, restarts too."""

    def __init__(
        self,
        attempt: Attempt,
        writers: Sequence[Writer],
        watcher: Watcher,
        stopwatch: Stopwatch,
        start: Progress,
        seconds: float,
    ) -> None:
        self.writers, self.progress, self.seconds = writers, start, seconds
        self._attempt, self._watcher, self._stopwatch, self._first_step = attempt, watcher, stopwatch, start.step
        self._row: dict[str, float] = {}
        self._spent: Counter[str] = Counter()
        self._summarized = time.monotonic()
        watcher.progress(start)

    def say(self, line: str) -> None:
        self._attempt.log(line)
        self._watcher.say(line)

    def note(self, values: Mapping[str, float]) -> None:
        self._row |= values

    def flush(self, step: int) -> None:
        """Write what was noted as the row of `step`."""
        row, self._row = self._row, {}
        if not row:
            return
        laps = self._stopwatch.take()
        self._spent.update(laps)
        self.seconds += sum(laps.values())
        speed = (step - self._first_step) / (self._spent.total() - self._spent["start"])
        row |= {f"time/{part}": seconds for part, seconds in laps.items()} | {"seconds": self.seconds}
        for writer in self.writers:
            writer.scalars(step, row | ({"speed/stepsPerSecond": speed} if speed else {}))
        score = row.get("eval/score", self.progress.score)
        self.progress = Progress(step=step, until=self.progress.until, score=score, steps_per_second=speed)
        self._watcher.progress(self.progress)
        if "eval/score" in row or time.monotonic() - self._summarized > SUMMARY_SECONDS:
            self._summarized = time.monotonic()
            line = f"step {step:,} of {self.progress.until:,}: {describe(self.progress)}"
            self._attempt.log(line)
            self._watcher.summary(line)

    def say_time_spent(self) -> None:
        total = self._spent.total()
        parts = ", ".join(f"{part} {seconds / total:.0%}" for part, seconds in self._spent.items())
        self.say(f"{total:,.1f} s: {parts}")
