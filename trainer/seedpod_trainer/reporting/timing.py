"""Where a run's time goes."""

import time
from collections.abc import Mapping

PARTS = ("start", "simulate", "act", "wait", "update", "evaluate", "save")


class Stopwatch:
    """Every moment is put down to exactly one part, so the parts add up to the wall time."""

    def __init__(self) -> None:
        self._last = time.perf_counter()
        self._laps = dict.fromkeys(PARTS, 0.0)

    def _elapsed(self) -> float:
        last, self._last = self._last, time.perf_counter()
        return self._last - last

    def lap(self, part: str) -> None:
        """The time since the last lap was spent on `part`."""
        self._laps[part] += self._elapsed()

    def lap_rollout(self, work: Mapping[str, float]) -> None:
        """The time since the last lap was spent awaiting simulators, who did `work`. Some may have come earlier."""
        elapsed = self._elapsed()
        share = min(1.0, elapsed / sum(work.values()))
        for part, seconds in work.items():
            self._laps[part] += share * seconds
        self._laps["wait"] += max(0.0, elapsed - sum(work.values()))

    def take(self) -> dict[str, float]:
        """The seconds of each part since this was last asked."""
        laps, self._laps = self._laps, dict.fromkeys(PARTS, 0.0)
        return laps
