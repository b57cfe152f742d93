"""A local copy of the events that count, as one file for each run.

TensorBoard could not read a volume in a cluster, would scan the checkpoints too, and would show steps that were redone.
"""

import logging
from dataclasses import dataclass
from pathlib import Path

from seedpod_core.errors import InputError
from seedpod_core.runs import RunStore
from seedpod_core.store import Store
from seedpod_core.study_output import StudyOutput
from seedpod_trainer.reporting.writers.event_records import framed, read_events, restart

_CHUNKS_AT_ONCE = 64
_log = logging.getLogger("seedpod")


@dataclass(frozen=True)
class _Copied:
    last_kept: int
    first_dropped: int | None

    def holds_under(self, limit: float) -> bool:
        return self.last_kept <= limit and (self.first_dropped is None or limit < self.first_dropped)


class _RunMirror:
    def __init__(self, store: RunStore, folder: Path) -> None:
        self._store = store
        self._file = folder / "events.out.tfevents.mirror"
        self._listing: list[str] = []
        self._copied: dict[str, _Copied] = {}

    def refresh(self) -> None:
        listing = self._store.files.names("events/")
        if listing == self._listing:
            return
        limits = self._store.events()
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with self._file.open("ab") as file:
            if not self._copied or not self._still_true(limits):
                # TensorBoard never rereads a file, but it does start again when told that step 0 has come back.
                file.write(restart(0))
                self._copied = {}
            names = [name for name in limits if name not in self._copied]
            for start in range(0, len(names), _CHUNKS_AT_ONCE):
                batch = names[start : start + _CHUNKS_AT_ONCE]
                for name, data in zip(batch, self._store.files.read_many(batch), strict=True):
                    file.write(self._kept(name, data, limits[name]))
        self._listing = listing

    def _still_true(self, limits: dict[str, float]) -> bool:
        """Whether appending is enough: what was copied still counts, and nothing has to go before it."""
        for is_video in (False, True):
            copied, wanted = ([n for n in names if ("video" in n) == is_video] for names in (self._copied, limits))
            if wanted[: len(copied)] != copied:
                return False
        return all(chunk.holds_under(limits[name]) for name, chunk in self._copied.items())

    def _kept(self, name: str, data: bytes, limit: float) -> bytes:
        events = list(read_events(data))
        kept = [event for event in events if event.step <= limit]
        dropped = (event.step for event in events if event.step > limit)
        self._copied[name] = _Copied(max((event.step for event in kept), default=0), min(dropped, default=None))
        return b"".join(map(framed, kept))


class Mirror:
    """Keeps `folder` up to date with a run or with all runs of a study, each under its own name."""

    def __init__(self, place: Store, folder: Path) -> None:
        self._place = place
        self._folder = folder
        self._runs: dict[str, _RunMirror] = {}
        self._complaints: set[str] = set()

    def refresh(self) -> None:
        for name, store in self._new_runs().items():
            self._runs[name] = _RunMirror(store, self._folder / name)
        for run in self._runs.values():
            try:
                run.refresh()
            except (InputError, FileNotFoundError) as error:  # one spoilt run must not hide the others
                self.complain(error)

    def complain(self, error: Exception) -> None:
        """Warn, but once only, since the next refresh will meet the same fault."""
        if str(error) not in self._complaints:
            self._complaints.add(str(error))
            _log.warning("Some curves are not up to date. %s", error)

    def _new_runs(self) -> dict[str, RunStore]:
        study = StudyOutput(self._place)
        if RunStore(self._place).exists():
            name = self._place.url.rpartition("/")[2]
            return {} if self._runs else {name: RunStore(self._place)}
        return {name: study.run(name) for name in study.run_names() if name not in self._runs}
