"""The planner: from a spec and a ledger to the ledger's next entries. It reads no clock, file or cluster."""

from collections.abc import Iterable, Sequence
from itertools import islice

from seedpod_core.orders import RUNS_PER_RENDER
from seedpod_core.planner.checks import check_new_study, check_pods, check_study
from seedpod_core.planner.configurations import Run
from seedpod_core.planner.confirmation import confirm_winners
from seedpod_core.planner.decision_steps import next_decision_step
from seedpod_core.planner.edits import check_edit
from seedpod_core.planner.entries import Edited, Entry, Finished, Opened, RenderStarted, Started
from seedpod_core.planner.halving import halve
from seedpod_core.planner.packing import Packer
from seedpod_core.planner.population import evolve
from seedpod_core.planner.proposals import propose
from seedpod_core.planner.redo import check_redo, redo_runs
from seedpod_core.planner.state import LedgerState, fold
from seedpod_core.planner.train_blocks import added_presets, freeze_presets, recorded_spec
from seedpod_core.spec.study import StudySpec

DEFAULT_PARALLELISM = 16


def next_segment(state: LedgerState, run: Run) -> Started:
    """A segment up to the run's next decision step or progress video."""
    # A seed that was added late also stops at the decision steps that the others have passed, to get a score there.
    search = None if run.fresh else state.spec.search
    until = next_decision_step(search, run.reached, run.target)
    video_interval = state.spec.render.every if state.spec.render else None
    if video_interval:
        next_video = (run.reached // video_interval + 1) * video_interval
        until = min(until, next_video)
    return Started(run=run.name, number=run.segments_started + 1, until=until)


def _waits_for_parent(run: Run) -> bool:
    """Whether it is to start from a checkpoint that its parent, after being reset, has yet to reach again."""
    parent = run.parent
    copied_at = run.configuration.copied_at
    if parent is None or run.reached > copied_at or parent.has_reached(copied_at):
        return False
    return parent.phase in ("pending", "running", "retrying")


def _start_segments(state: LedgerState, capacity: int, now: float) -> list[Started]:
    due = (run for run in state.ready.values() if run.not_before <= now and not _waits_for_parent(run))
    return [next_segment(state, run) for run in islice(due, capacity)]


def _render_progress_videos(state: LedgerState) -> list[RenderStarted]:
    """A job for the earliest videos that `render.every` asks for. Only one runs at a time, to leave room to train."""
    if state.render_jobs or not state.pending_videos:
        return []
    step = min(state.pending_videos)
    runs = state.pending_videos[step][:RUNS_PER_RENDER]
    return [RenderStarted(number=state.last_render_number + 1, runs=runs, step=step)]


def _render_final_videos(state: LedgerState) -> list[RenderStarted]:
    if not state.spec.render:
        return []
    without_video = (run.name for run in state.runs.values() if not run.final_video_started and run.phase == "complete")
    runs = list(islice(without_video, RUNS_PER_RENDER))
    return [RenderStarted(number=state.last_render_number + 1, runs=runs)] if runs else []


def _promote_or_stop(state: LedgerState) -> Sequence[Entry]:
    """What halving or a population decides about the configurations that are paused at a decision step."""
    search = state.spec.search
    if search and search.halving:
        return halve(state, search.halving)
    if search and search.population:
        return evolve(state, search.population, search.seed)
    return []


def _finish(state: LedgerState, now: float) -> Sequence[Entry]:
    """Once nothing is left to train: confirm the winners, then render the final videos, then end the study."""
    if state.segments or state.ready:
        return []
    if state.spec.confirm and not state.render_jobs:
        confirmations = confirm_winners(state, state.spec.confirm)
        if confirmations:
            return confirmations
    videos = _render_final_videos(state)
    if videos or state.render_jobs:
        return videos
    return [Finished(at=round(now, 1))]


def _next_entries(spec: StudySpec, state: LedgerState, packer: Packer, now: float) -> Sequence[Entry]:
    """One decision: the first in order of priority that has anything to do."""
    capacity = packer.capacity()
    if spec.suspend or state.finished or capacity <= 0:
        return []
    return (
        _render_progress_videos(state)
        or packer.place(_start_segments(state, capacity, now))
        or propose(state)
        or _promote_or_stop(state)
        or _finish(state, now)
    )


def _open_or_edit(spec: StudySpec, state: LedgerState, now: float) -> list[Entry]:
    """The entry that puts `spec` in the ledger, unless it is there already."""
    if state.opened is None:
        check_new_study(spec)
        return [Opened(spec=recorded_spec(spec), presets=freeze_presets(spec), at=round(now, 1))]
    if recorded_spec(spec) == state.spec_as_recorded:
        check_pods(spec)  # they are not in the ledger, so a change to them is no edit
        return []
    check_edit(state, spec)
    check_redo(state, spec)
    return [Edited(spec=recorded_spec(spec), presets=added_presets(state.presets, spec))]


def initial_state(spec: StudySpec) -> LedgerState:
    """The state of a study that has only been opened, for checking a spec that may or may not have begun."""
    check_study(spec)
    return fold([Opened(spec=recorded_spec(spec), presets=freeze_presets(spec))])


def advance(spec: StudySpec, state: LedgerState, now: float = 0.0, runs_per_job: int = 1) -> list[Entry]:
    """The next entries, which are also applied to `state`. If they cannot be stored, fold the ledger again.

    A wrong study or a refused edit raises an InputError and leaves `state` as it was.
    """
    entries = state.record(_open_or_edit(spec, state, now))
    entries += state.record(redo_runs(state))
    packer = Packer(state, spec.parallelism or DEFAULT_PARALLELISM, runs_per_job)
    while decided := _next_entries(spec, state, packer, now):
        entries += state.record(decided)
    return entries


def plan(spec: StudySpec, entries: Iterable[Entry], now: float = 0.0) -> list[Entry]:
    """The entries that follow `entries`. `now` decides only whose back-off is over."""
    return advance(spec, fold(entries), now)
