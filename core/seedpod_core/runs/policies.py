"""Loading the policy snapshot, which is all that acting needs, from a run's checkpoint."""

import zipfile

from seedpod_core.errors import InputError
from seedpod_core.policy.snapshot import SNAPSHOT_FILE, Snapshot
from seedpod_core.runs.run_store import RunStore


def read_snapshot(data: bytes, source: str) -> Snapshot:
    """The snapshot in `data`, or an InputError that names `source`, the path or URL that it came from."""
    try:
        return Snapshot.from_bytes(data)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{source} does not hold a policy that this seedpod can read: {error}") from None


def load_snapshot(store: RunStore, checkpoint: str | int) -> Snapshot:
    """The snapshot of the `latest` or `best` checkpoint, or of the checkpoint at a step."""
    _, files = store.load(checkpoint, [SNAPSHOT_FILE])
    return read_snapshot(files[SNAPSHOT_FILE], store.url)
