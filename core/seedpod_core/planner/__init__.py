"""A study's ledger, and the pure planner that extends it.

The ledger is the append-only list of a study's decisions and results. A configuration is one choice of the searched
settings, and a run is one seed of it. A run trains in segments: each is one job, up to a given step.

    state = fold(stored_entries)
    store(advance(spec, state, now))            # before any job starts
    start(state.segments, state.render_jobs)    # those that are not yet running
    store(state.record([Ended.of(segment, outcome, now)]))

The local runner and the operator differ only in how they store entries and start jobs.
Read `entries.py` first, then `state.py` and `plan.py`.
"""

from seedpod_core.planner.checks import check_new_study, check_study, study_size, study_warnings
from seedpod_core.planner.configurations import Configuration, Phase, Run
from seedpod_core.planner.edits import check_edit, describe_growth
from seedpod_core.planner.entries import Ended, Entry, RenderEnded, RenderStarted, Retried, Started, decode, encode
from seedpod_core.planner.memory import check_memory_here, check_pod_memory
from seedpod_core.planner.orders import render_order, run_location, segment_order
from seedpod_core.planner.plan import advance, initial_state, plan
from seedpod_core.planner.state import LedgerState, fold

__all__ = [
    "Configuration",
    "Ended",
    "Entry",
    "LedgerState",
    "Phase",
    "RenderEnded",
    "RenderStarted",
    "Retried",
    "Run",
    "Started",
    "advance",
    "check_edit",
    "check_memory_here",
    "check_new_study",
    "check_pod_memory",
    "check_study",
    "decode",
    "describe_growth",
    "encode",
    "fold",
    "initial_state",
    "plan",
    "render_order",
    "run_location",
    "segment_order",
    "study_size",
    "study_warnings",
]
