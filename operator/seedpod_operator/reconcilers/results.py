"""Turning a study's workloads that have ended into entries of its ledger."""

from seedpod_core.orders import Outcome
from seedpod_core.planner import Ended, Entry, RenderEnded, RenderStarted, Started
from seedpod_operator.backends.registry import is_chief
from seedpod_operator.builders import names
from seedpod_operator.reconcilers.study_children import render_workload_name, segments_by_workload
from seedpod_operator.reconcilers.study_pass import StudyPass
from seedpod_operator.workloads.children import Children
from seedpod_operator.workloads.packs import outcome_of_run
from seedpod_operator.workloads.pod_state import outcome_of
from seedpod_operator.workloads.reasons import Reason


def collect_results(current: StudyPass) -> list[Entry]:
    """An entry for each segment and render that has ended since the ledger was last written."""
    state = current.ledger.state
    results: list[Entry | None] = []
    for name, segments in segments_by_workload(state, current.workload_name).items():
        results += _segment_results(current, name, segments)
    results += [_render_result(current, render) for render in state.render_jobs.values()]
    return [result for result in results if result is not None]


def _segment_results(current: StudyPass, name: str, segments: list[Started]) -> list[Ended]:
    """The ends of the segments that the workload `name` trains, or nothing while it goes on."""
    children = current.children
    if termination := children.termination(name):
        if termination.reason == Reason.RESULT_LOST:
            # With no outcome, the planner repeats the segment, which then only reports its stored result.
            return [Ended.of(segment, None, current.now) for segment in segments]
        outcome = termination.outcome
    elif current.spec.suspend and name not in children.workloads and not children.has_live_pods({names.WORKLOAD: name}):
        outcome = _suspended_outcome(children, name)
    else:
        return []
    runs = children.runs_in(name)
    return [Ended.of(segment, outcome_of_run(segment.run, runs, outcome), current.now) for segment in segments]


def _suspended_outcome(children: Children, name: str) -> Outcome:
    """The outcome of a workload that was removed to suspend the study: the step that its chief saved."""
    chiefs = [pod for pod in children.all_pods_of(name) if is_chief(pod)]
    outcomes = [outcome for outcome in map(outcome_of, chiefs) if outcome]
    for outcome in outcomes:
        if outcome.status == "complete":
            return outcome
    step = max((outcome.step for outcome in outcomes), default=0)
    return Outcome(status="interrupted", step=step, runs=max((each.runs for each in outcomes), key=len, default=[]))


def _render_result(current: StudyPass, render: RenderStarted) -> RenderEnded | None:
    name = render_workload_name(current.study, render)
    termination = current.children.termination(name)
    if termination is None:
        return None
    if termination.reason == Reason.DISRUPTED:  # a render saves no progress, so there is nothing to record
        current.children.recreate(name)
        return None
    return RenderEnded.of(render, termination.outcome)
