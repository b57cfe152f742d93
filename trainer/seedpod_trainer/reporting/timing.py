"""Where a run's time goes."""

import time
from collections.abc import Mapping

PHASES = ("start", "simulate", "act", "wait", "update", "evaluate", "save")


class Stopwatch:
    """Every moment is counted in exactly one phase, so the phases add up to the wall time."""

    def __init__(self) -> None:
        self._last = time.perf_counter()
        self._laps = dict.fromkeys(PHASES, 0.0)

    def _elapsed(self) -> float:
        previous = self._last
        self._last = time.perf_counter()
        return self._last - previous

    def lap(self, phase: str) -> None:
        """The time since the last lap was spent on `phase`."""
        self._laps[phase] += self._elapsed()

    def lap_rollout(self, work: Mapping[str, float]) -> None:
        """The time since the last lap was spent waiting for simulators, whose own seconds by phase are `work`.

        With overlap they did some of it during the update, so only the share that fits the wait is counted.
        """
        elapsed = self._elapsed()
        share = min(1.0, elapsed / sum(work.values()))
        for phase, seconds in work.items():
            self._laps[phase] += share * seconds
        self._laps["wait"] += max(0.0, elapsed - sum(work.values()))

    def take(self) -> dict[str, float]:
        """The seconds of each phase since this was last asked."""
        laps = self._laps
        self._laps = dict.fromkeys(PHASES, 0.0)
        return laps
