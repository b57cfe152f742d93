"""The planner: from a spec and a ledger to the ledger's next entries. It reads no clock, file or cluster."""

from collections.abc import Iterable, Sequence
from itertools import islice

from seedpod_core.orders import RUNS_PER_RENDER
from seedpod_core.planner.checks import check_study
from seedpod_core.planner.configurations import Run
from seedpod_core.planner.confirmation import confirm
from seedpod_core.planner.decision_steps import next_gate
from seedpod_core.planner.edits import check_edit
from seedpod_core.planner.entries import Edited, Entry, Finished, Opened, RenderStarted, Started
from seedpod_core.planner.halving import halve
from seedpod_core.planner.population import evolve
from seedpod_core.planner.proposals import propose
from seedpod_core.planner.state import LedgerState, fold
from seedpod_core.planner.train_blocks import freeze_presets, recorded
from seedpod_core.spec.study import StudySpec

DEFAULT_PARALLELISM = 16


def _segment(state: LedgerState, run: Run) -> Started:
    """Up to the next gate or video. A seed that was added late also stops at the gates that its siblings passed."""
    until = min(run.target, next_gate(None if run.fresh else state.spec.search, run.reached, run.target))
    if every := state.spec.render and state.spec.render.every:
        until = min(until, (run.reached // every + 1) * every)
    return Started(run=run.name, number=run.tries + 1, until=until)


def _start(state: LedgerState, places: int, now: float) -> list[Started]:
    due = (run for run in state.ready.values() if run.not_before <= now)
    return [_segment(state, run) for run in islice(due, places)]


def _film_on_the_way(state: LedgerState) -> list[RenderStarted]:
    if state.render_jobs or not state.unfilmed:
        return []
    step = min(state.unfilmed)
    return [RenderStarted(number=state.film_count + 1, runs=state.unfilmed[step][:RUNS_PER_RENDER], step=step)]


def _film_at_the_end(state: LedgerState) -> list[RenderStarted]:
    owed = (run.name for run in state.runs.values() if not run.filmed and run.phase == "complete")
    runs = list(islice(owed, RUNS_PER_RENDER)) if state.spec.render else []
    return [RenderStarted(number=state.film_count + 1, runs=runs)] if runs else []


def _judge(state: LedgerState) -> Sequence[Entry]:
    search = state.spec.search
    if search and search.halving:
        return halve(state, search.halving)
    return evolve(state, search.population, search.seed) if search and search.population else []


def _close(state: LedgerState, now: float) -> Sequence[Entry]:
    if state.segments or state.ready:
        return []
    fresh = confirm(state, state.spec.confirm) if state.spec.confirm and not state.render_jobs else []
    return fresh or _film_at_the_end(state) or ([] if state.render_jobs else [Finished(at=round(now, 1))])


def _decide(spec: StudySpec, state: LedgerState, now: float) -> Sequence[Entry]:
    places = (spec.parallelism or DEFAULT_PARALLELISM) - len(state.segments) - len(state.render_jobs)
    if spec.suspend or state.finished or places <= 0:
        return []
    return (
        _film_on_the_way(state) or _start(state, places, now) or propose(state) or _judge(state) or _close(state, now)
    )


def _adopt(spec: StudySpec, state: LedgerState, now: float) -> list[Entry]:
    if state.opened is None:
        check_study(spec)
        return [Opened(spec=recorded(spec), presets=freeze_presets(spec), at=round(now, 1))]
    if recorded(spec) == state.recorded:
        return []
    check_edit(state, spec)
    return [Edited(spec=recorded(spec))]


def advance(spec: StudySpec, state: LedgerState, now: float = 0.0) -> list[Entry]:
    """The next entries, which are also applied to `state`. If they cannot be stored, fold the ledger afresh.

    A wrong study or a refused edit raises an InputError and leaves `state` as it was.
    """
    entries = state.record(_adopt(spec, state, now))
    while decided := _decide(spec, state, now):
        entries += state.record(decided)
    return entries


def plan(spec: StudySpec, entries: Iterable[Entry], now: float = 0.0) -> list[Entry]:
    """The entries that follow `entries`. `now` decides only whose back-off is over."""
    return advance(spec, fold(entries), now)
