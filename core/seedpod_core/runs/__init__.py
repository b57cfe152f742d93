"""The files of one run inside a store.

    run.json                        what the run is; written once                       records.py
    attempts/NUMBER.json            one for each start of a trainer                     lineage.py
    checkpoints/STEP-ATTEMPT-N/     a checkpoint's files, and then its manifest         checkpoints.py
    checkpoints/STEP.pin            another run starts from this step                   checkpoints.py
    replay/ATTEMPT-N-SHA256.npz     a piece of a replay buffer                          replay_chunks.py
    metrics/, events/, logs/        streams, stored in chunks named ATTEMPT-N           attempt.py
    results/UNTIL-ATTEMPT.json      how the segment that trained up to UNTIL ended      attempt.py
    renders/                        videos                                              run_store.py

An *attempt* is one start of a trainer on the run: the first, or a resume after a stop or a crash. It takes the next
number from the store, and writes only names that carry that number, so no attempt overwrites another's files. The same
step can therefore be stored twice, and readers work out which files *count*: `lineage.py` has the rule.

Start at `RunStore`, which reads a run and begins attempts.
"""

from seedpod_core.runs.attempt import Attempt
from seedpod_core.runs.checkpoints import Checkpoint
from seedpod_core.runs.records import FORMAT, Parent, RunRecord
from seedpod_core.runs.run_store import RunStore

__all__ = ["FORMAT", "Attempt", "Checkpoint", "Parent", "RunRecord", "RunStore"]
