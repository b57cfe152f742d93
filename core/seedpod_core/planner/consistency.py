"""Whether an entry can follow those before it. In a stored ledger, one that cannot shows a lost or doubled line."""

from collections.abc import Iterable

from seedpod_core.errors import InputError
from seedpod_core.planner.entries import (
    Confirming,
    Ended,
    Entry,
    Finished,
    Opened,
    Promoted,
    Proposed,
    Redone,
    RenderStarted,
    Reset,
    Started,
    Stopped,
)
from seedpod_core.planner.halving import halve
from seedpod_core.planner.state import LedgerState


def can_follow(state: LedgerState, entry: Entry) -> bool:
    """Whether `entry` refers only to what `state` has, and the planner could have written it there."""
    if isinstance(entry, Opened) or state.opened is None:
        return isinstance(entry, Opened) and state.opened is None
    match entry:
        case Proposed():
            return _can_propose(state, entry)
        case Promoted() | Stopped() | Confirming() if entry.name not in state.configurations:
            return False
        case Promoted():
            return entry.step > state.configurations[entry.name].promoted_past
        case Confirming():
            return not any(run.seed in entry.seeds for run in state.configurations[entry.name].fresh_runs)
        case Started() | Ended() | Reset() | Redone() if entry.run not in state.runs:
            return False
        case Started():
            run = state.runs[entry.run]
            is_idle = run.segment is None and not run.failed
            return is_idle and entry.number == run.segments_started + 1 and entry.until <= run.target
        case Redone():
            run = state.runs[entry.run]
            return run.segment is None and entry not in run.redos
        case Ended():
            return entry.number <= state.runs[entry.run].segments_started
        case RenderStarted():
            return entry.number > state.last_render_number and all(name in state.runs for name in entry.runs)
        case Finished():
            return not (state.segments or state.ready or state.render_jobs or pending_halving(state))
    return True


def pending_halving(state: LedgerState) -> list[Promoted | Stopped]:
    """What halving has yet to decide about the configurations that are paused."""
    search = state.spec.search
    return halve(state, search.halving) if search and search.halving else []


def _can_propose(state: LedgerState, entry: Proposed) -> bool:
    is_next = entry.name.partition("-")[0] == f"c{len(state.configurations):02d}"
    if not is_next or entry.parent is None:
        return is_next
    parent = state.configurations.get(entry.parent)
    if parent is None or entry.replaces not in state.configurations:
        return False
    return parent.has_reached(entry.step) and parent.has_score_at(entry.step)


def record_checked(state: LedgerState, entries: Iterable[Entry]) -> None:
    """Apply stored entries, or raise an InputError that gives the line of the first that cannot follow."""
    for number, entry in enumerate(entries, start=1):
        if not can_follow(state, entry):
            raise InputError(f"Line {number} of the ledger does not follow from those before: one is lost or doubled.")
        state.record([entry])
