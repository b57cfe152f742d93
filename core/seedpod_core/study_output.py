"""A study's output: the store that holds everything the study produces.

study.json              the *claim*: which study owns this output, and the spec that it began with
ledger.jsonl            the ledger, which is the list of the planner's decisions and of what came of them
ledger/START.jsonl      *chunks*: later entries, from index START on, since a bucket cannot append to a file
ledger-DIGEST.jsonl     a damaged or different ledger that was replaced; never read
runs/NAME/              each run, as `seedpod_core.runs` lays it out
redone/NAME-N/          what a run had stored before it was redone for the Nth time
code/DIGEST.tar.gz      the user's shipped code
"""

import json
import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.ledger_files import (
    LedgerFiles,
    chunk_name,
    chunk_names,
    keep_aside,
    read_ledger_files,
    write_ledger_file,
)
from seedpod_core.orders import Outcome
from seedpod_core.planner.edits import check_edit
from seedpod_core.planner.entries import Entry, Opened, Reset, Started, encode
from seedpod_core.planner.repair import repair
from seedpod_core.planner.state import LedgerState, fold
from seedpod_core.planner.train_blocks import TrainedRun, freeze_presets, recorded_spec
from seedpod_core.runs import FORMAT, RunStore
from seedpod_core.runs.records import LEDGER_FILE, RUN_FILE, STUDY_FILE
from seedpod_core.runs.run_store import lost_study_file_error
from seedpod_core.spec.study import StudySpec
from seedpod_core.store import Location, open_store
from seedpod_core.study_runs import RunInventory, take_inventory, trained_runs

_log = logging.getLogger("seedpod")


@dataclass(frozen=True)
class StoredLedger:
    """The ledger in an output, repaired in memory if it is damaged."""

    files: LedgerFiles
    entries: list[Entry]
    state: LedgerState
    """What `entries` add up to or, if there are none yet, the entry that the ledger will start with."""
    damage: str | None
    """Sentences that name the file and the line, if anything had to be repaired."""

    @property
    def warnings(self) -> list[str]:
        """What to tell a reader, who repairs no file."""
        if self.damage is None:
            return []
        return [f"{self.damage} Restore it from a copy, or use `seedpod run` with the study's file to repair it."]


def _opening_entry(spec: StudySpec, trained: Iterable[TrainedRun] = ()) -> Opened:
    return Opened(spec=recorded_spec(spec), presets=freeze_presets(spec, trained))


Opening = Callable[[], Opened | None]
"""Gives a new study's first entry, if that takes more than the spec to make."""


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

    def claim(self, name: str, spec: StudySpec, opening: Opening | None = None) -> list[Entry]:
        """Reserve this output for a study, repair its ledger, and return that. A different study is refused."""
        if self.files.has(RUN_FILE):
            raise InputError(f"output: {self.url} is a single run. Give the study a place of its own.")
        claim = {"format": FORMAT, "name": name, "spec": recorded_spec(spec)}
        if not self.exists():
            opened = opening() if opening and not read_ledger_files(self.files).entries else None
            self._check_files_are_of(name, spec, opened)
            if opened:
                claim["opened"] = opened.plain()
        self.files.create(STUDY_FILE, json.dumps(claim, indent=1).encode() + b"\n")
        if self.name() != name:
            raise InputError(
                f"output: {self.url} belongs to the study {self.name()!r}, not {name!r}. Choose another output."
            )
        ledger = self.read_ledger()
        self._check_edit(ledger.state, spec)
        if not (ledger.damage or ledger.entries) and not self._planner_can_open():
            write_ledger_file(self.files, [self._first_entry()])
            return self.load()
        if not ledger.damage:
            return ledger.entries
        kept_as = keep_aside(self.files, ledger.files)
        entries = ledger.entries or [self._first_entry()]
        write_ledger_file(self.files, entries)
        _log.warning("%s It is now repaired, and the damaged one is kept as %s.", ledger.damage, kept_as)
        return entries

    def claim_or_start_over(self, name: str, spec: StudySpec, opening: Opening | None = None) -> list[Entry]:
        """As `claim`, but a study that has trained nothing may change freely: a misspelt task must not block it."""
        try:
            return self.claim(name, spec, opening)
        except InputError:
            may_start_over = self.exists() and self.name() == name and not self._has_trained()
            if not may_start_over:
                raise
        self.release()
        return self.claim(name, spec, opening)

    def release(self) -> None:
        """Drop the claim and the ledger. Only for a study that has trained nothing."""
        for name in (*chunk_names(self.files).values(), LEDGER_FILE, STUDY_FILE):
            self.files.delete(name)

    def read_ledger(self, spec: StudySpec | None = None) -> StoredLedger:
        """The stored ledger. If it lacks its first entry, that is made from `spec`, or else from the claim."""
        files = read_ledger_files(self.files)

        def first_entry() -> Opened:
            return _opening_entry(spec) if spec else self._first_entry()

        try:
            repaired = repair(files.entries, first_entry, self._stored_outcome)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"The settings in {self.url}/{LEDGER_FILE} were edited, and do not fit together: {error!r}. Restore "
                "it from a copy, or move it elsewhere and use `seedpod run` with the study's file to write it again."
            ) from None
        faults = files.faults[:3]
        if repaired.first_fault is not None:
            faults.append(f"a line is lost or doubled at or before {files.lines[repaired.first_fault]}")
        if repaired.cut_at is not None:
            faults.append(f"it cannot be followed from {files.lines[repaired.cut_at]} on")
        damage = f"The ledger in {self.url} is damaged: {'; '.join(faults)}." if faults else None
        state = repaired.state if repaired.entries else fold([first_entry()])
        return StoredLedger(files, repaired.entries, state, damage)

    def load(self) -> list[Entry]:
        """The stored ledger, which is empty until the first `append` or `save`."""
        return self.read_ledger().entries

    def ledger(self) -> list[Entry]:
        """The stored ledger or, just after the claim, the entry that it will start with."""
        return self.load() or [self._first_entry()]

    def append(self, start: int, entries: Sequence[Entry]) -> None:
        """Add `entries` as a chunk to a stored ledger whose length is `start`."""
        if entries and not self.files.create(chunk_name(start), encode(entries).encode()):
            raise SeedpodError(f"Another process is running the study in {self.url}. Stop one of the two.")

    def save(self, entries: Sequence[Entry]) -> None:
        """Store the whole ledger as one file.

        If the stored ledger already has these entries and more, nothing changes. If it has other entries, or is
        damaged, it is kept under another name.
        """
        stored = read_ledger_files(self.files)
        stored_text = encode(stored.entries)
        new_text = encode(entries)
        if stored_text.startswith(new_text) and stored_text != new_text and not stored.faults:
            return
        if stored.faults or not new_text.startswith(stored_text):
            keep_aside(self.files, stored)
        write_ledger_file(self.files, entries)

    def reset_deleted_runs(self, ledger: Sequence[Entry]) -> list[Entry]:
        """Store and return the entries that have deleted runs trained again. `ledger` is what `claim` returned."""
        if not ledger:
            return []
        state = fold(ledger)
        inventory = self.inventory(state)
        if inventory.replaced:
            raise InputError(" ".join(inventory.replaced.values()))
        self._check_no_parent_is_lost(state, inventory)
        names = [name for name in inventory.deleted if not state.runs[name].stopped_by_search]
        for name in names:
            _log.warning("%s/runs/%s is missing, so it is trained again.", self.url, name)
        entries: list[Entry] = [Reset(run=name) for name in names]
        self.append(len(ledger), entries)
        return entries

    def inventory(self, state: LedgerState | None = None, only: Collection[str] | None = None) -> RunInventory:
        """Which folders under `runs/`, or of those in `only`, are the study's runs, and what is wrong with the rest."""
        return take_inventory(self.files.child("runs"), self.name(), state or self.read_ledger().state, only)

    def run_names(self) -> list[str]:
        """The study's runs that have stored anything. Each folder that is left out gets a warning."""
        if not self.exists() and not self.folder_names():  # it has not started
            return []
        inventory = self.inventory()
        for problem in inventory.problems.values():
            _log.warning("%s", problem)
        return list(inventory.records)

    def folder_names(self) -> list[str]:
        """Every folder under `runs/`, whatever it holds."""
        return self.files.child("runs").folders()

    def run(self, name: str) -> RunStore:
        """One of its runs."""
        return RunStore(self.files.child("runs").child(name))

    def _check_edit(self, state: LedgerState, spec: StudySpec) -> None:
        try:
            check_edit(state, spec)
        except InputError as error:
            raise InputError(f"output: {self.url} already holds this study. {error}") from None

    def _check_no_parent_is_lost(self, state: LedgerState, inventory: RunInventory) -> None:
        """A population's copy that cannot start would count as a failed seed, and so change the ranking."""
        for run in state.runs.values():
            has_files = run.name in inventory.records or run.name in inventory.unreadable
            if run.parent is None or has_files or run.stopped_by_search or run.configuration.error:
                continue
            if run.parent.name in inventory.deleted and run.parent.stopped_by_search:
                raise InputError(
                    f"{self.url}/runs/{run.name} has to be trained from a checkpoint of runs/{run.parent.name}, which "
                    "is missing and which the search has stopped. Restore that from a copy, or choose another output."
                )

    def _check_files_are_of(self, name: str, spec: StudySpec, opened: Opened | None) -> None:
        """An output that has lost its claim may be claimed again only by the study whose files it holds."""
        state = fold([opened]) if opened else self.read_ledger(spec).state
        if state.entry_count > 1:
            self._check_edit(state, spec)
        inventory = take_inventory(self.files.child("runs"), name, state)
        if inventory.records:
            return
        for folder in inventory.replaced | inventory.stray:
            store = self.run(folder)
            labels = store.first_record().labels if store.exists() else None
            if labels:
                raise InputError(
                    f"output: {self.url} has no {STUDY_FILE}, but runs/{folder} is a run of a different study "
                    f"({labels.study!r}). Use the file that it was trained with, or choose another output."
                )

    def _has_trained(self) -> bool:
        has_results = any(run.results for run in self.read_ledger().state.runs.values())
        return has_results or any(self.run(name).has_files() for name in self.folder_names())

    def _stored_outcome(self, segment: Started) -> Outcome | None:
        if segment.run not in self.folder_names():
            return None
        return self.run(segment.run).result(segment.until)

    def _first_entry(self) -> Opened:
        """The entry that the ledger of the study in the claim starts with."""
        claim = self._read_claim()
        if claim["opened"]:
            return Opened.parse(claim["opened"])
        return _opening_entry(StudySpec.parse(claim["spec"]), trained_runs(self.files.child("runs"), claim["name"]))

    def _planner_can_open(self) -> bool:
        """Whether the first entry follows from the claim's spec and today's presets alone."""
        claim = self._read_claim()
        return not claim["opened"] and self._first_entry() == _opening_entry(StudySpec.parse(claim["spec"]))

    def _read_claim(self) -> dict[str, Any]:
        url = self.url
        try:
            claim = json.loads(self.files.read(STUDY_FILE))
            if claim["format"] <= FORMAT:
                return {"name": claim["name"], "spec": dict(claim["spec"]), "opened": claim.get("opened")}
        except FileNotFoundError:
            if self.files.has(LEDGER_FILE) or chunk_names(self.files):
                raise lost_study_file_error(url) from None
            if RunStore(self.files).has_files():
                RunStore(self.files).first_record()  # raises if this is a run that has lost its record
            raise InputError(f"{url} is not a study's output: it has no {STUDY_FILE}.") from None
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{url}/{STUDY_FILE} is damaged, or is not seedpod's: {error!r}. Restore it from a copy, or move it "
                "elsewhere and use `seedpod run` with the study's file to write it again."
            ) from None
        raise InputError(f"{url} is stored in format {claim['format']}. Upgrade seedpod to open it.")
