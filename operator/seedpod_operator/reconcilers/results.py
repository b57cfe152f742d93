"""From the workloads that have ended to entries of the ledger."""

from seedpod_core.orders import Outcome
from seedpod_core.planner import Ended, Entry, LedgerState, RenderEnded, Started
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Reason, Role
from seedpod_operator.kube.api import Api
from seedpod_operator.reconcilers.study_children import film_name, segment_name
from seedpod_operator.runtime import metrics
from seedpod_operator.status.events import emit
from seedpod_operator.workloads.child_builder import Blueprint
from seedpod_operator.workloads.children import Children
from seedpod_operator.workloads.termination import outcome_of, reason_in


def _suspended(children: Children, name: str, segment: Started, now: float) -> Ended | None:
    """A suspended segment ends when its pods have, with the step that they saved."""
    if name in children.workloads or children.alive({names.WORKLOAD: name}):
        return None
    reports = [outcome for pod in children.remains(name) if names.is_chief(pod) and (outcome := outcome_of(pod))]
    complete = next((outcome for outcome in reports if outcome.status == "complete"), None)
    step = max((outcome.step for outcome in reports), default=0)
    return Ended.of(segment, complete or Outcome(status="interrupted", step=step), now)


def results(blueprint: Blueprint, children: Children, state: LedgerState, suspend: bool, now: float) -> list[Entry]:
    entries: list[Entry] = []
    for segment in state.segments.values():
        name = segment_name(blueprint, segment)
        if verdict := children.verdict(name):
            entries.append(Ended.of(segment, None if verdict.reason == Reason.RESULT_LOST else verdict.outcome, now))
        elif suspend and (ended := _suspended(children, name, segment, now)):
            entries.append(ended)
    for film in state.render_jobs.values():
        name = film_name(blueprint, film)
        if (verdict := children.verdict(name)) and verdict.reason == Reason.DISRUPTED:
            children.start_again(name)
        elif verdict:
            entries.append(RenderEnded.of(film, verdict.outcome))
    return entries


def announce(api: Api, blueprint: Blueprint, entries: list[Entry], now: float) -> None:
    """Count results that are stored, and give each an event."""
    for entry in entries:
        if isinstance(entry, Ended):
            plain = {"complete": Reason.FINISHED, "lost": Reason.RESULT_LOST}.get(entry.status, Reason.SUSPENDED)
            reason = reason_in(entry.error) or plain
            score = "" if entry.score is None else f", score {entry.score:.6g}"
            detail = entry.error.removeprefix(f"{reason}: ") if entry.error else f"step {entry.step:,}{score}"
            metrics.WORKLOADS_ENDED.labels(Role.TRAIN, reason).inc()
            warning = reason not in (Reason.FINISHED, Reason.SUSPENDED)
            emit(api, blueprint.owner, now, reason, f"{entry.run}: {detail}", warning, about=str(entry.number))
        elif isinstance(entry, RenderEnded):
            metrics.WORKLOADS_ENDED.labels(Role.RENDER, reason_in(entry.error) or Reason.FINISHED).inc()
            if entry.error:
                emit(api, blueprint.owner, now, Reason.RENDER_FAILED, entry.error, True, about=str(entry.number))
