"""The files of one run inside a store: its record, attempts, checkpoints, metrics and videos."""

from seedpod_core.runs.attempt import Attempt
from seedpod_core.runs.checkpoints import Checkpoint
from seedpod_core.runs.records import FORMAT, Parent, RunRecord
from seedpod_core.runs.run_store import RunStore

__all__ = ["FORMAT", "Attempt", "Checkpoint", "Parent", "RunRecord", "RunStore"]
