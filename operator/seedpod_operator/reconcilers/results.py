"""Turning a study's workloads that have ended into entries of its ledger."""

from seedpod_core.orders import Outcome
from seedpod_core.planner import Ended, Entry, RenderEnded, RenderStarted, Started
from seedpod_operator.backends.registry import is_chief
from seedpod_operator.builders import names
from seedpod_operator.reconcilers.study_children import render_workload_name
from seedpod_operator.reconcilers.study_pass import StudyPass
from seedpod_operator.workloads.children import Children
from seedpod_operator.workloads.pod_state import outcome_of
from seedpod_operator.workloads.reasons import Reason


def collect_results(current: StudyPass) -> list[Entry]:
    """An entry for each segment and render that has ended since the ledger was last written."""
    state = current.ledger.state
    results: list[Entry | None] = []
    results += [_segment_result(current, segment) for segment in state.segments.values()]
    results += [_render_result(current, render) for render in state.render_jobs.values()]
    return [result for result in results if result is not None]


def _segment_result(current: StudyPass, segment: Started) -> Ended | None:
    children = current.children
    name = current.workload_name(segment)
    if termination := children.termination(name):
        # With no outcome, the planner repeats the segment, which then only reports its stored result.
        outcome = None if termination.reason == Reason.RESULT_LOST else termination.outcome
        return Ended.of(segment, outcome, current.now)
    if current.spec.suspend and name not in children.workloads and not children.has_live_pods({names.WORKLOAD: name}):
        return Ended.of(segment, _suspended_outcome(children, name), current.now)
    return None


def _suspended_outcome(children: Children, name: str) -> Outcome:
    """The outcome of a workload that was removed to suspend the study: the step that its chief saved."""
    chiefs = [pod for pod in children.all_pods_of(name) if is_chief(pod)]
    outcomes = [outcome for outcome in map(outcome_of, chiefs) if outcome]
    for outcome in outcomes:
        if outcome.status == "complete":
            return outcome
    return Outcome(status="interrupted", step=max((outcome.step for outcome in outcomes), default=0))


def _render_result(current: StudyPass, render: RenderStarted) -> RenderEnded | None:
    name = render_workload_name(current.study, render)
    termination = current.children.termination(name)
    if termination is None:
        return None
    if termination.reason == Reason.DISRUPTED:  # a render saves no progress, so there is nothing to record
        current.children.recreate(name)
        return None
    return RenderEnded.of(render, termination.outcome)
