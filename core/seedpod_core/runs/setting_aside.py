"""Moving the files of a study's run out of the way, when the run is to be trained again."""

from collections.abc import Callable

from seedpod_core.errors import InputError
from seedpod_core.orders import RunLabels
from seedpod_core.runs.records import RUN_FILE, RunRecord
from seedpod_core.runs.run_store import RunStore
from seedpod_core.store.locations import open_store


def is_from_before_redo(record: RunRecord, redone: int) -> bool:
    """Whether the record is of an earlier training, if its run has been redone that many times."""
    return (record.labels.redone if record.labels else 0) < redone


def set_aside(run: RunStore, labels: RunLabels, heartbeat: Callable[[], None]) -> None:
    """Move an earlier training from `OUTPUT/runs/NAME` to `OUTPUT/redone/NAME-N`. It is safe to repeat.

    The record goes last, so a move that was cut short is still seen as one.
    """
    output = run.url.rstrip("/").removesuffix(f"/runs/{labels.run}")
    aside = open_store(output).child(f"redone/{labels.run}-{labels.redone}")
    try:
        must_move = is_from_before_redo(run.first_record(), labels.redone)
    except InputError:  # a lost record may be what spoiled it
        must_move = not aside.has(RUN_FILE)
    if not must_move:
        return
    for name in sorted(run.files.names(), key=lambda name: name == RUN_FILE):
        heartbeat()
        aside.write(name, run.files.read(name))
        run.files.delete(name)
