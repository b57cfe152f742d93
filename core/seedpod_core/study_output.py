"""A study's output: the claim on it, its ledger, and the folders of its runs."""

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
_TAIL = re.compile(r"ledger/(\d+)\.jsonl")


class StudyOutput:
    """The ledger is `ledger.jsonl`, then the files of `ledger/`, since a bucket cannot append to a file."""

    def __init__(self, location: Location) -> None:
        self.files = open_store(location)
        self.url = self.files.url

    def exists(self) -> bool:
        """Whether a study has claimed this place."""
        return self.files.has(STUDY_FILE)

    def name(self) -> str:
        """The name of the study that claimed it."""
        return str(self._claim()["name"])

    def claim(self, name: str, spec: StudySpec) -> list[Entry]:
        """Take this place for a study, and return the ledger that it has here so far. A different study is refused."""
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
            check_edit(fold(entries or self._opening()), spec)
        except InputError as error:
            raise InputError(f"output: {self.url} already holds this study. {error}") from None
        return entries

    def take(self, name: str, spec: StudySpec) -> list[Entry]:
        """`claim`, but a study that has stored no run starts over. A misspelt task must not tie up its output."""
        try:
            return self.claim(name, spec)
        except InputError:
            if not self.exists() or self.name() != name or self.run_names():
                raise
        self.release()
        return self.claim(name, spec)

    def release(self) -> None:
        """Drop the claim and the ledger. Only for a study that has stored no run."""
        for name in (*self._tails().values(), _LEDGER, STUDY_FILE):
            self.files.delete(name)

    def load(self) -> list[Entry]:
        """The stored ledger, which is empty until the first `append` or `save`."""
        while True:
            tails = self._tails()
            try:
                entries = self._decode(self.files.read(_LEDGER)) if self.files.has(_LEDGER) else []
                starts = [start for start in sorted(tails) if start >= len(entries)]
                chunks = self.files.read_many([tails[start] for start in starts])
            except FileNotFoundError:  # a running study has just merged its files
                continue
            for start, chunk in zip(starts, chunks, strict=True):
                if start != len(entries):
                    raise InputError(f"The ledger in {self.url} has a gap before {tails[start]}.")
                entries += self._decode(chunk)
            if entries and not isinstance(entries[0], Opened):
                raise InputError(f"The ledger in {self.url} does not start at its beginning.")
            return entries

    def ledger(self) -> list[Entry]:
        """The stored ledger or, just after the claim, the entry that it will start with."""
        return self.load() or self._opening()

    def append(self, start: int, entries: Sequence[Entry]) -> None:
        """Add `entries` to a ledger that holds `start` of them."""
        if entries and not self.files.create(f"ledger/{start:08d}.jsonl", encode(entries).encode()):
            raise SeedpodError(f"Another process is running the study in {self.url}. Stop one of the two.")

    def save(self, entries: Sequence[Entry]) -> None:
        """Store the whole ledger as one file. A late copy changes nothing, and a ledger that differs is kept aside."""
        stored, text = encode(self.load()), encode(entries)
        if stored.startswith(text) and stored != text:
            return
        if not text.startswith(stored):
            self.files.write(f"ledger-{hashlib.sha256(stored.encode()).hexdigest()[:8]}.jsonl", stored.encode())
        self.files.write(_LEDGER, text.encode())
        for name in self._tails().values():
            self.files.delete(name)

    def run_names(self) -> list[str]:
        """The runs that have stored anything."""
        return self.files.child("runs").folders()

    def run(self, name: str) -> RunStore:
        """One of its runs."""
        return RunStore(self.files.child("runs").child(name))

    def _tails(self) -> dict[int, str]:
        return {int(match[1]): match[0] for match in map(_TAIL.fullmatch, self.files.names("ledger/")) if match}

    def _decode(self, data: bytes) -> list[Entry]:
        try:
            return decode(data.decode(errors="replace"))
        except InputError as error:
            raise InputError(f"{self.url}: {error}") from None

    def _opening(self) -> list[Entry]:
        spec = StudySpec.parse(self._claim()["spec"])
        return [Opened(spec=recorded(spec), presets=freeze_presets(spec))]

    def _claim(self) -> dict[str, Any]:
        url = self.url
        try:
            claim = json.loads(self.files.read(STUDY_FILE))
            if claim["format"] <= FORMAT:
                return {"name": claim["name"], "spec": dict(claim["spec"])}
        except FileNotFoundError:
            raise InputError(f"{url} is not a study's output: it has no {STUDY_FILE}.") from None
        except (ValueError, KeyError, TypeError) as fault:
            raise InputError(f"{url}/{STUDY_FILE} is damaged, or is not seedpod's: {fault!r}") from None
        raise InputError(f"{url} is stored in format {claim['format']}. Upgrade seedpod to open it.")
