"""Policy snapshots out of a run's checkpoints."""

import zipfile

from seedpod_core.errors import InputError
from seedpod_core.policy.snapshot import SNAPSHOT_FILE, Snapshot
from seedpod_core.runs.run_store import RunStore


def read_snapshot(data: bytes, source: str) -> Snapshot:
    """The snapshot in `data`, which came from `source`."""
    try:
        return Snapshot.from_bytes(data)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{source} does not hold a policy that this seedpod can read: {error}") from None


def load_snapshot(store: RunStore, checkpoint: str | int) -> Snapshot:
    """The snapshot of the `latest` or `best` checkpoint, or of that of a step."""
    return read_snapshot(store.load(checkpoint, [SNAPSHOT_FILE])[1][SNAPSHOT_FILE], store.url)
