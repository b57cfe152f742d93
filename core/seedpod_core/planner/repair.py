"""Makes a consistent ledger out of one that has lost or doubled lines.

A doubled entry is dropped. A lost one is worked out again, from the entry that needs it, the planner and the outcomes
that the runs have stored. If that is not possible, the ledger ends there. The planner can go on from any point of a
ledger, and a segment that has been trained only reports its outcome again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from seedpod_core.orders import Outcome
from seedpod_core.planner.configurations import Run
from seedpod_core.planner.consistency import can_follow, pending_halving
from seedpod_core.planner.entries import Ended, Entry, Finished, Opened, Promoted, Proposed, Retried, Started, Stopped
from seedpod_core.planner.plan import next_segment
from seedpod_core.planner.proposals import propose
from seedpod_core.planner.state import LedgerState, fold

StoredOutcome = Callable[[Started], Outcome | None]


@dataclass(frozen=True)
class RepairedLedger:
    entries: list[Entry]
    state: LedgerState
    first_fault: int | None
    """The index of the first stored entry that could not follow those before it."""
    cut_at: int | None
    """The index of the stored entry from which on all were left out."""


def repair(stored: Sequence[Entry], opened: Callable[[], Opened], stored_outcome: StoredOutcome) -> RepairedLedger:
    """An intact ledger comes back as it is. `opened` gives the first entry, in case that is lost."""
    state = LedgerState()
    entries: list[Entry] = []
    first_fault = None
    for index, entry in enumerate(stored):
        if not can_follow(state, entry):
            first_fault = index if first_fault is None else first_fault
            if entry in entries:
                continue
            certain = len(entries)
            while not can_follow(state, entry):
                lost = _lost_before(entry, state, stored_outcome) if state.opened else opened()
                if lost is None or not can_follow(state, lost):
                    kept = _without_partial_round(entries[:certain], state)
                    return RepairedLedger(kept, fold(kept), first_fault, cut_at=index)
                entries += state.record([lost])
        entries += state.record([entry])
    return RepairedLedger(entries, state, first_fault, cut_at=None)


def _lost_before(entry: Entry, state: LedgerState, stored_outcome: StoredOutcome) -> Entry | None:
    """The earliest of the entries that must have come before `entry`, if it can be known."""
    if isinstance(entry, Started | Ended) and entry.run in state.runs:
        return _lost_of_run(state.runs[entry.run], entry, state, stored_outcome)
    if isinstance(entry, Finished) or (isinstance(entry, Proposed) and entry.parent):
        for segment in state.segments.values():
            if outcome := stored_outcome(segment):
                return Ended.of(segment, outcome, now=0.0)
    if isinstance(entry, Finished):
        return next((decision for decision in pending_halving(state) if isinstance(decision, Stopped)), None)
    if isinstance(entry, Started | Ended | Proposed):
        return next(iter(propose(state)), None)
    return None


def _lost_of_run(run: Run, entry: Started | Ended, state: LedgerState, stored_outcome: StoredOutcome) -> Entry | None:
    if entry.number <= run.segments_started or run.configuration.error:
        return None
    if run.segment:
        is_retry = isinstance(entry, Started) and entry.until == run.segment.until
        outcome = None if is_retry else stored_outcome(run.segment)
        return Ended.of(run.segment, outcome or Outcome(status="interrupted"), now=0.0)
    if run.failed:
        return None if run.stopped_by_search or run.reached >= run.target else Retried()
    if run.phase == "paused":
        return Promoted(name=run.configuration.name, step=run.target)
    start_is_lost = isinstance(entry, Ended) or entry.number > run.segments_started + 1
    return next_segment(state, run) if start_is_lost and run.reached < run.target else None


def _without_partial_round(entries: list[Entry], state: LedgerState) -> list[Entry]:
    """A population's decisions at the end of a round are made together, so the last round's are all made again."""
    has_population = state.opened and state.spec.search and state.spec.search.population
    round_ends = [entry.step for entry in entries if isinstance(entry, Promoted | Proposed) and entry.step]
    if not has_population or not round_ends:
        return entries
    first_decision = next(
        index
        for index, entry in enumerate(entries)
        if isinstance(entry, Promoted | Proposed) and entry.step == round_ends[-1]
    )
    return entries[:first_decision]
