"""A study's output: the store that holds everything the study produces.

study.json              the *claim*: which study owns this output, and the spec that it began with
ledger.jsonl            the ledger, which is the list of the planner's decisions and of what came of them
ledger/START.jsonl      *chunks*: later entries, from index START on, since a bucket cannot append to a file
runs/NAME/              each run, as `seedpod_core.runs` lays it out
code/DIGEST.tar.gz      the user's shipped code
"""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.planner.edits import check_edit
from seedpod_core.planner.entries import Entry, Opened, decode, encode
from seedpod_core.planner.state import fold
from seedpod_core.planner.train_blocks import freeze_presets, recorded
from seedpod_core.runs import FORMAT, RunStore
from seedpod_core.runs.records import RUN_FILE, STUDY_FILE
from seedpod_core.spec.study import StudySpec
from seedpod_core.store import Location, open_store

_LEDGER = "ledger.jsonl"
_CHUNK_NAME = re.compile(r"ledger/(?P<start>\d+)\.jsonl")


class StudyOutput:
    """Claims an output for a study, reads and writes its ledger, and opens its runs."""

    def __init__(self, location: Location) -> None:
        self.files = open_store(location)
        self.url = self.files.url

    def exists(self) -> bool:
        """Whether a study has claimed this output."""
        return self.files.has(STUDY_FILE)

    def name(self) -> str:
        """The name of the study that claimed it."""
        return str(self._read_claim()["name"])

    def claim(self, name: str, spec: StudySpec) -> list[Entry]:
        """Reserve this output for a study, and return its ledger so far. A different study is refused."""
        if self.files.has(RUN_FILE):
            raise InputError(f"output: {self.url} is a single run. Give the study a place of its own.")
        claim = {"format": FORMAT, "name": name, "spec": recorded(spec)}
        self.files.create(STUDY_FILE, json.dumps(claim, indent=1).encode() + b"\n")
        if self.name() != name:
            raise InputError(
                f"output: {self.url} belongs to the study {self.name()!r}, not {name!r}. Choose another output."
            )
        entries = self.load()
        try:
            check_edit(fold(entries or self._initial_ledger()), spec)
        except InputError as error:
            raise InputError(f"output: {self.url} already holds this study. {error}") from None
        return entries

    def claim_or_start_over(self, name: str, spec: StudySpec) -> list[Entry]:
        """As `claim`, but a study that has stored no run may change freely: a misspelt task must not block it."""
        try:
            return self.claim(name, spec)
        except InputError:
            may_start_over = self.exists() and self.name() == name and not self.run_names()
            if not may_start_over:
                raise
        self.release()
        return self.claim(name, spec)

    def release(self) -> None:
        """Drop the claim and the ledger. Only for a study that has stored no run."""
        for name in (*self._chunk_names().values(), _LEDGER, STUDY_FILE):
            self.files.delete(name)

    def load(self) -> list[Entry]:
        """The stored ledger, which is empty until the first `append` or `save`."""
        while True:
            chunk_names = self._chunk_names()
            try:
                return self._read_ledger(chunk_names)
            except FileNotFoundError:  # a running study has just merged its chunks into ledger.jsonl
                continue

    def ledger(self) -> list[Entry]:
        """The stored ledger or, just after the claim, the entry that it will start with."""
        return self.load() or self._initial_ledger()

    def append(self, start: int, entries: Sequence[Entry]) -> None:
        """Add `entries` as a chunk to a stored ledger whose length is `start`."""
        if entries and not self.files.create(f"ledger/{start:08d}.jsonl", encode(entries).encode()):
            raise SeedpodError(f"Another process is running the study in {self.url}. Stop one of the two.")

    def save(self, entries: Sequence[Entry]) -> None:
        """Store the whole ledger as one file.

        If the stored ledger already has these entries and more, nothing changes. If it has other entries, it is kept
        under another name.
        """
        stored_text = encode(self.load())
        new_text = encode(entries)
        if stored_text.startswith(new_text) and stored_text != new_text:
            return
        if not new_text.startswith(stored_text):
            digest = hashlib.sha256(stored_text.encode()).hexdigest()
            self.files.write(f"ledger-{digest[:8]}.jsonl", stored_text.encode())
        self.files.write(_LEDGER, new_text.encode())
        for name in self._chunk_names().values():
            self.files.delete(name)

    def run_names(self) -> list[str]:
        """The runs that have stored anything."""
        return self.files.child("runs").folders()

    def run(self, name: str) -> RunStore:
        """One of its runs."""
        return RunStore(self.files.child("runs").child(name))

    def _chunk_names(self) -> dict[int, str]:
        """The ledger's chunks, by the index of their first entry."""
        matches = map(_CHUNK_NAME.fullmatch, self.files.names("ledger/"))
        return {int(match["start"]): match.string for match in matches if match}

    def _read_ledger(self, chunk_names: dict[int, str]) -> list[Entry]:
        """The entries of ledger.jsonl, then those of the chunks that it does not hold yet."""
        entries = self._decode(self.files.read(_LEDGER)) if self.files.has(_LEDGER) else []
        starts = [start for start in sorted(chunk_names) if start >= len(entries)]
        chunks = self.files.read_many([chunk_names[start] for start in starts])
        for start, chunk in zip(starts, chunks, strict=True):
            if start != len(entries):
                raise InputError(f"The ledger in {self.url} has a gap before {chunk_names[start]}.")
            entries += self._decode(chunk)
        if entries and not isinstance(entries[0], Opened):
            raise InputError(f"The ledger in {self.url} does not start at its beginning.")
        return entries

    def _decode(self, data: bytes) -> list[Entry]:
        try:
            return decode(data.decode(errors="replace"))
        except InputError as error:
            raise InputError(f"{self.url}: {error}") from None

    def _initial_ledger(self) -> list[Entry]:
        """The ledger of a study that has only just claimed its output."""
        spec = StudySpec.parse(self._read_claim()["spec"])
        return [Opened(spec=recorded(spec), presets=freeze_presets(spec))]

    def _read_claim(self) -> dict[str, Any]:
        url = self.url
        try:
            claim = json.loads(self.files.read(STUDY_FILE))
            if claim["format"] <= FORMAT:
                return {"name": claim["name"], "spec": dict(claim["spec"])}
        except FileNotFoundError:
            raise InputError(f"{url} is not a study's output: it has no {STUDY_FILE}.") from None
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{url}/{STUDY_FILE} is damaged, or is not seedpod's: {error!r}") from None
        raise InputError(f"{url} is stored in format {claim['format']}. Upgrade seedpod to open it.")
