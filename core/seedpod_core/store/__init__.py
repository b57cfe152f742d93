"""Where runs are kept: a folder or a bucket, and the layout of one run inside it."""

from seedpod_core.store.attempt import Attempt
from seedpod_core.store.checkpoints import Checkpoint
from seedpod_core.store.locations import Location, open_place, register_scheme
from seedpod_core.store.place import Place, UnavailableError
from seedpod_core.store.records import FORMAT, Parent, RunRecord
from seedpod_core.store.run import RunStore

__all__ = [
    "FORMAT",
    "Attempt",
    "Checkpoint",
    "Location",
    "Parent",
    "Place",
    "RunRecord",
    "RunStore",
    "UnavailableError",
    "open_place",
    "register_scheme",
]
