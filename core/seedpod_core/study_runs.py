"""Holds the folders under a study's `runs/` against its ledger, since people copy, move and delete them."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from seedpod_core.errors import InputError
from seedpod_core.planner.configurations import Run
from seedpod_core.planner.state import LedgerState
from seedpod_core.planner.train_blocks import TrainedRun
from seedpod_core.runs import RunRecord, RunStore
from seedpod_core.runs.setting_aside import is_from_before_redo
from seedpod_core.spec.settings import differences, kind_of
from seedpod_core.store import Store
from seedpod_core.store.folder import FolderStore

_REMOTE_READERS = 10  # as many connections as Google's client keeps


@dataclass
class RunInventory:
    """What `runs/` holds. Each folder is in one field, by its name. A problem is a message that ends with a remedy."""

    records: dict[str, RunRecord] = field(default_factory=dict)
    """The study's own runs. On a cluster, some may have begun after the ledger was last stored."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """Runs of the ledger whose `run.json` is lost or damaged."""
    deleted: dict[str, str] = field(default_factory=dict)
    """Runs that the ledger has a result for, and that have no files."""
    replaced: dict[str, str] = field(default_factory=dict)
    """Runs of the ledger whose folder holds another run."""
    stray: dict[str, str] = field(default_factory=dict)
    """Folders that are no part of the study."""

    @property
    def problems(self) -> dict[str, str]:
        return self.replaced | self.deleted | self.unreadable | self.stray


def reader_threads(store: Store) -> int:
    """How many runs to read at once."""
    return 1 if isinstance(store, FolderStore) else _REMOTE_READERS


def take_inventory(runs: Store, study: str, state: LedgerState, only: Collection[str] | None = None) -> RunInventory:
    """Sort the folders of `runs`, or those in `only`. `study` is the study's name."""
    trained = [run.name for run in state.runs.values() if run.reached in run.results]
    names = sorted({*runs.folders(), *trained})
    if only is not None:
        names = [name for name in names if name in only]

    inventory = RunInventory()
    for name, record in _read_records(runs, names).items():
        url = f"{runs.url}/{name}"
        run = state.runs.get(name)
        if run is None:
            # The ledger of an unfinished study may be behind its runs. That of a finished one has them all.
            if isinstance(record, RunRecord) and not state.finished and not _mismatch(record, name, study, state):
                inventory.records[name] = record
            else:
                inventory.stray[name] = f"{url} is not a run of this study, so it is left out. Move it out of runs/."
        elif isinstance(record, InputError):
            inventory.unreadable[name] = str(record)
        elif record is None:
            if run.reached in run.results:
                inventory.deleted[name] = f"{url} is missing, so {_effect_of_deletion(run)}"
        elif is_from_before_redo(record, len(run.redos)):
            continue  # its trainer is about to move these files away
        elif mismatch := _mismatch(record, name, study, state):
            inventory.replaced[name] = (
                f"{url} holds {mismatch}, so it is left out. Put the right folder back, or move this one out of runs/ "
                "and use `seedpod run` to train the run again."
            )
        else:
            inventory.records[name] = record
    return inventory


def trained_runs(runs: Store, study: str) -> list[TrainedRun]:
    """The runs in `runs` that say they are the study's, for when there is no ledger to hold them against."""
    return [
        (record.train, labels.parameters)
        for name, record in _read_records(runs, runs.folders()).items()
        if isinstance(record, RunRecord) and (labels := record.labels) and (labels.study, labels.run) == (study, name)
    ]


def _effect_of_deletion(run: Run) -> str:
    """What it means that the run's folder is gone, and the remedy."""
    effect = "only its failure is known." if run.failed else "it is left out."
    if run.stopped_by_search:
        return f"{effect} The search had stopped it, so it is not trained again. To see it, restore it from a copy."
    return f"{effect} Restore it from a copy, or use `seedpod run` with the study's file to train it again."


def _read_records(runs: Store, names: list[str]) -> dict[str, RunRecord | InputError | None]:
    with ThreadPoolExecutor(reader_threads(runs)) as pool:
        return dict(zip(names, pool.map(lambda name: _read_record(runs, name), names), strict=True))


def _read_record(runs: Store, name: str) -> RunRecord | InputError | None:
    """The folder's record, or why it cannot be read, or None if the folder holds none of a run's files."""
    try:
        store = RunStore(runs.child(name))
        try:
            return store.first_record()
        except InputError:
            if not store.has_files():
                return None
            return store.first_record()  # a trainer may have created the run just now
    except InputError as error:
        return error


def _mismatch(record: RunRecord, name: str, study: str, state: LedgerState) -> str | None:
    """What the run in the folder `name` is, if it is not the study's run of that name."""
    labels = record.labels
    if labels is None:
        return "a run that belongs to no study"
    if labels.study != study:
        return f"a run of the study {labels.study!r}"
    if labels.run != name:
        return f"the run {labels.run}"
    configuration = state.configurations.get(labels.configuration)
    parameters = configuration.parameters if configuration else labels.parameters
    try:
        expected = state.train_blocks.train(parameters, seed=record.train.seed)
    except (InputError, KeyError):  # KeyError is a task that the study never had
        return "a run with other settings"
    for key in differences(expected, record.train):
        # An edit may add steps, and a copy in a population starts from another run.
        if kind_of(key) != "operational" and key.partition(".")[0] not in ("steps", "initFrom"):
            return f"a run with another {key}"
    return None
