"""A local copy of runs' TensorBoard events, as one file for each run.

A run stores its events in chunks. Each chunk has a step limit: the events beyond it were redone after a resume, and are
left out. Given the store itself, TensorBoard would show those, scan the checkpoints too, and not reach a claim.
"""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from seedpod.curves.hparams import write_columns
from seedpod_core.errors import InputError
from seedpod_core.runs import RunStore
from seedpod_core.runs.records import LEDGER_FILE
from seedpod_core.store import Store
from seedpod_core.study_output import StudyOutput
from seedpod_trainer.reporting.writers.event_records import framed, read_events, restart

_CHUNKS_AT_ONCE = 64
_FRAMING_BYTES = 16  # around each event: its length and two checksums
_log = logging.getLogger("seedpod")


@dataclass(frozen=True)
class _CopiedChunk:
    """The steps between which a chunk was cut when it was copied."""

    last_kept: int
    first_dropped: int | None

    def is_same_under(self, limit: float) -> bool:
        """Whether that step limit would keep the same events."""
        return self.last_kept <= limit and (self.first_dropped is None or limit < self.first_dropped)


class _RunEventCopier:
    """Appends one run's new events to a file in `folder`."""

    def __init__(self, store: RunStore, folder: Path) -> None:
        self.store = store
        self._file = folder / "events.out.tfevents.mirror"
        self._listing: list[str] = []
        self._copied: dict[str, _CopiedChunk] = {}

    def refresh(self) -> None:
        listing = self.store.files.names("events/")
        if listing == self._listing:
            return
        limits = self.store.events()
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with self._file.open("ab") as file:
            if not self._copied or not self._can_append(limits):
                # TensorBoard never rereads a file, but it does start again when told that step 0 has come back.
                file.write(restart(0))
                self._copied = {}
            names = [name for name in limits if name not in self._copied]
            for start in range(0, len(names), _CHUNKS_AT_ONCE):
                batch = names[start : start + _CHUNKS_AT_ONCE]
                for name, data in zip(batch, self.store.files.read_many(batch), strict=True):
                    file.write(self._cut_chunk(name, data, limits[name]))
        self._listing = listing

    def _can_append(self, limits: dict[str, float]) -> bool:
        """Whether what was copied is still valid, and no new chunk belongs before it."""
        for is_video in (False, True):  # videos are ordered apart from the other chunks
            copied = [name for name in self._copied if ("video" in name) == is_video]
            wanted = [name for name in limits if ("video" in name) == is_video]
            if wanted[: len(copied)] != copied:
                return False
        return all(chunk.is_same_under(limits[name]) for name, chunk in self._copied.items())

    def _cut_chunk(self, name: str, data: bytes, limit: float) -> bytes:
        """The chunk's events up to the step `limit`, as records. It notes where the chunk was cut."""
        events = list(read_events(data))
        if not data or sum(event.ByteSize() + _FRAMING_BYTES for event in events) < len(data):
            _log.warning("%s/%s is damaged, so some curves have a gap. Restore it from a copy.", self.store.url, name)
        kept = [event for event in events if event.step <= limit]
        last_kept = max((event.step for event in kept), default=0)
        first_dropped = min((event.step for event in events if event.step > limit), default=None)
        self._copied[name] = _CopiedChunk(last_kept, first_dropped)
        return b"".join(map(framed, kept))


class EventCopier:
    """Keeps `folder` up to date with a run or with all runs of a study, each under its own name."""

    def __init__(self, source: Store, folder: Path) -> None:
        self._source = source
        self._folder = folder
        self._runs: dict[str, _RunEventCopier] = {}
        self._warnings: set[str] = set()

    def refresh(self) -> None:
        for name, store in self._new_runs().items():
            self._runs[name] = _RunEventCopier(store, self._folder / name)
        for run in self._runs.values():
            try:
                run.refresh()
            except (InputError, FileNotFoundError) as error:  # one damaged run must not hide the others
                self.warn_once(error)
        with suppress(InputError):  # TensorBoard then chooses the columns itself
            write_columns(self._source, [run.store for run in self._runs.values()], self._folder)

    def warn_once(self, error: Exception | str) -> None:
        """Warn only once of each error, since the next refresh will meet it again."""
        if str(error) not in self._warnings:
            self._warnings.add(str(error))
            _log.warning("Some curves are missing or not up to date. %s", error)

    def _new_runs(self) -> dict[str, RunStore]:
        single_run = RunStore(self._source)
        if single_run.exists():
            name = self._source.url.rpartition("/")[2]
            return {} if self._runs else {name: single_run}
        study = StudyOutput(self._source)
        new_folders = set(study.folder_names()) - self._runs.keys()
        is_study = study.exists() or study.files.has(LEDGER_FILE)
        if not new_folders or not is_study:  # without a ledger, there is nothing to hold the folders against
            return {name: study.run(name) for name in new_folders}
        # The first look is at every run, to name those that are deleted too.
        inventory = study.inventory(only=new_folders if self._runs else None)
        for problem in inventory.problems.values():
            self.warn_once(problem)
        return {name: study.run(name) for name in inventory.records}
