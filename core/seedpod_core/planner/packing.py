"""Sharing jobs among segments. A pack is the segments that one job trains, one after another."""

from seedpod_core.planner.entries import Started
from seedpod_core.planner.state import LedgerState


class Packer:
    """Counts the jobs during one call of the planner, and fills each new pack before it opens another.

    A pack from an earlier call takes no more segments, since its job may have started.
    """

    def __init__(self, state: LedgerState, parallelism: int, runs_per_job: int) -> None:
        self._state = state
        self._parallelism = parallelism
        self._runs_per_job = runs_per_job
        self._training_jobs = len({segment.pack or segment.run for segment in state.segments.values()})
        self._open_pack = 0
        self._free_places = 0

    @property
    def _free_jobs(self) -> int:
        return max(0, self._parallelism - self._training_jobs - len(self._state.render_jobs))

    def capacity(self) -> int:
        """The most segments that may start."""
        return self._free_jobs * self._runs_per_job + self._free_places

    def place(self, segments: list[Started]) -> list[Started]:
        """Those of the segments that fit, each with its pack. They must be the ledger's next entries."""
        placed = []
        for position, segment in enumerate(segments, start=self._state.entry_count):
            if not self.capacity():
                break
            # A run that has failed may bring its whole job down again, so it is not given company.
            goes_alone = self._runs_per_job == 1 or self._state.runs[segment.run].failures > 0
            if goes_alone and self._free_jobs:
                self._training_jobs += 1
                placed.append(segment)
                continue
            if not self._free_places:
                self._training_jobs += 1
                self._open_pack = position
                self._free_places = self._runs_per_job
            self._free_places -= 1
            placed.append(segment.model_copy(update={"pack": self._open_pack}))
        return placed
