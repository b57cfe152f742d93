"""Keeping the source that an attempt loads with its run, and warning if earlier training used another."""

import itertools
import logging
import math
from pathlib import Path

from seedpod_core.code.credentials import source_looks_like_credential
from seedpod_core.code.source_records import (
    SOURCE_FOLDER,
    FileVersion,
    RunSource,
    SourceFile,
    SourceRecord,
    read_run_source,
    source_record_name,
)
from seedpod_core.errors import SeedpodError
from seedpod_core.runs import RunStore
from seedpod_core.runs.attempt import Attempt
from seedpod_core.runs.records import encode_record
from seedpod_core.spec.train import TrainSpec
from seedpod_core.store import open_store
from seedpod_core.store.base import is_safe_name
from seedpod_trainer.system.package_files import installed_packages
from seedpod_trainer.system.plugins import user_code
from seedpod_trainer.system.source_changes import describe_change
from seedpod_trainer.system.source_tracking import LoadedFile, SourceTracker

MAX_COPY_BYTES = 1_000_000
MAX_TOTAL_COPY_BYTES = 10_000_000
_MAX_COMPARED_RUNS = 10  # every start in a large study would otherwise read all its runs. The report compares them all
_THIS_RUN = "this run last"  # as in "since this run last trained"
_log = logging.getLogger("seedpod")


class SourceRecorder:
    """Follows `tracker` for one attempt. With no `source_hash` the run has no code of the user's, and stores nothing.

    A change gives a warning and not a refusal: most edits are harmless, and only their author can tell.
    """

    def __init__(
        self, tracker: SourceTracker, store: RunStore, attempt: Attempt, spec: TrainSpec, source_hash: str | None
    ) -> None:
        self._tracker = tracker
        self._store = store
        self._attempt = attempt
        self._spec = spec
        self._source_hash = source_hash
        self._serials = itertools.count(1)
        self._unsaved: list[LoadedFile] = []
        self._stored_names: set[str] = set()
        self._copied_bytes = 0
        self._earlier: dict[str, RunSource] = {}

    def begin(self, step: int) -> None:
        """Mark the attempt as one that records its files, and compare those that are loaded so far."""
        if self._source_hash is None:
            return
        files = self._store.files
        files.write(source_record_name(self._attempt.number, 0), encode_record(SourceRecord(step=step)))
        self._stored_names = set(files.names(SOURCE_FOLDER))
        self._earlier = {_THIS_RUN: read_run_source(files), **self._other_runs_of_study()}
        self._tracker.add(installed_packages(user_code(self._spec)))
        self._compare(self._tracker.take_new(), self._source_hash)

    def warn_of_changes(self) -> None:
        """Compare the files that have been loaded since the last call."""
        if new_files := self._tracker.take_new():
            self._compare(new_files, source_hash=None)

    def save(self, step: int) -> None:
        """Store the files that are new, now that the policy or score at `step` depends on them."""
        self.warn_of_changes()
        if not self._unsaved:
            return
        record = SourceRecord(step=step, files=[self._save_copy(file) for file in self._unsaved])
        self._attempt.save_file(source_record_name(self._attempt.number, next(self._serials)), encode_record(record))
        self._unsaved = []
        # A simulator that starts later in this attempt may load another version.
        self._earlier[_THIS_RUN].files += [FileVersion.of(file, self._store.url, step) for file in record.files]

    def _compare(self, new_files: list[LoadedFile], source_hash: str | None) -> None:
        self._unsaved += new_files
        for who, source in self._earlier.items():
            if change := describe_change(source, self._spec, new_files, source_hash):
                message = (
                    f"the source of {self._spec.task} has changed since {who} trained, and training goes on with the "
                    f"new one, so the results will mix the two. {change} "
                    "To keep the two apart, stop, and train the new source into a new output."
                )
                _log.warning("%s", message)
                self._attempt.log(f"warning: {message}")
                return

    def _other_runs_of_study(self) -> dict[str, RunSource]:
        """The source of some of the study's other runs, spread evenly over all of them."""
        if self._store.record().labels is None:
            return {}
        runs_url, _, own_name = self._store.url.rstrip("/").rpartition("/")
        try:
            runs = open_store(runs_url)
            names = [name for name in runs.folders() if name != own_name]
            stride = max(1, math.ceil(len(names) / _MAX_COMPARED_RUNS))
            return {name: read_run_source(runs.child(name)) for name in names[::stride]}
        except SeedpodError as error:  # trouble with another run must not stop this one
            _log.warning("the source cannot be compared with that of the study's other runs: %s", error)
            return {}

    def _save_copy(self, loaded: LoadedFile) -> SourceFile:
        text = loaded.content.text
        if text is None or not self._may_copy(loaded, text):
            return SourceFile(name=loaded.name, digest=loaded.content.digest, copied=False)
        file = SourceFile(name=loaded.name, digest=loaded.content.digest, copied=True)
        self._copied_bytes += len(text)
        if file.copy_name not in self._stored_names:
            self._attempt.save_file(file.copy_name, text)
        return file

    def _may_copy(self, loaded: LoadedFile, text: bytes) -> bool:
        fits = len(text) <= MAX_COPY_BYTES and self._copied_bytes + len(text) <= MAX_TOTAL_COPY_BYTES
        return fits and is_safe_name(loaded.name) and not source_looks_like_credential(Path(loaded.path), text)
