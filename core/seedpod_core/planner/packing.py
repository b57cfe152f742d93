"""Sharing jobs among segments. A pack is the segments that one job trains, one after another."""

from seedpod_core.planner.entries import Started
from seedpod_core.planner.state import LedgerState


class Packer:
    """Counts the jobs during one call of the planner, and fills each new pack before it opens another.

    A pack from an earlier call takes no more segments, since its job may have started.
    """

    def __init__(self, state: LedgerState, runs_per_job: int) -> None:
        self._state = state
        self._runs_per_job = runs_per_job
        self._training_jobs = len({segment.pack or segment.run for segment in state.segments.values()})
        self._open_pack = 0
        self._free_places = 0

    def capacity(self, parallelism: int) -> int:
        """How many more segments may start."""
        free_jobs = parallelism - self._training_jobs - len(self._state.render_jobs)
        return max(0, free_jobs) * self._runs_per_job + self._free_places

    def place(self, segments: list[Started]) -> list[Started]:
        """The segments, each with its pack. They must be the ledger's next entries."""
        if self._runs_per_job == 1:
            self._training_jobs += len(segments)
            return segments
        placed = []
        for position, segment in enumerate(segments, start=self._state.entry_count):
            if not self._free_places:
                self._training_jobs += 1
                self._open_pack = position
                self._free_places = self._runs_per_job
            self._free_places -= 1
            placed.append(segment.model_copy(update={"pack": self._open_pack}))
        return placed
