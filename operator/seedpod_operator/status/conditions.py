"""Reading and writing a status. Its conditions all follow from one phase, and it is written only if it changed."""

from dataclasses import dataclass
from typing import Self, TypeVar

from pydantic import ValidationError

from seedpod_operator.kube.api import Api
from seedpod_operator.kube.objects import Object, format_timestamp
from seedpod_operator.status.events import emit_event
from seedpod_operator.status.models import Condition, Phase, Status, StatusCondition
from seedpod_operator.workloads.diagnosis import Problem
from seedpod_operator.workloads.reasons import Reason

AnyStatus = TypeVar("AnyStatus", bound=Status)

_LONGEST_MESSAGE = 2000


@dataclass(frozen=True)
class PhaseReport:
    """The phase of a Study or a Render, and why it is in that phase."""

    phase: Phase
    reason: Reason
    message: str
    refusal: Problem | None = None
    """Why the spec is not accepted. Work may still go on, under the spec before it."""

    @classmethod
    def invalid(cls, reason: Reason, message: str) -> Self:
        return cls("Invalid", reason, message, refusal=Problem(reason, message))


def read_status(resource: Object, model: type[AnyStatus]) -> AnyStatus:
    """The stored status. All that it holds can be found again, so one that cannot be read counts as none."""
    try:
        return model.model_validate(resource.get("status") or {})
    except ValidationError:
        return model()


def spec_was_edited(resource: Object, status: Status) -> bool:
    """Whether the spec has changed since the status was written."""
    return status.observed_generation != resource["metadata"]["generation"]


def write_status(api: Api, resource: Object, previous: Status, status: Status, report: PhaseReport, now: float) -> None:
    """Store `status`, with the phase, message and conditions of `report`, in place of `previous`.

    It is a 409 if `resource` has changed since it was read.
    """
    generation = resource["metadata"]["generation"]
    headline = report.refusal or report
    message = headline.message[:_LONGEST_MESSAGE]
    shared_fields = {
        "observed_generation": generation,
        "phase": report.phase,
        "message": message,
        "conditions": _conditions(report, previous, generation, now),
    }
    as_json = status.model_copy(update=shared_fields).model_dump(mode="json", exclude_none=True)
    if as_json == resource.get("status"):
        return
    api.replace({**resource, "status": as_json}, "status")

    is_refused = report.refusal is not None
    is_routine = not is_refused and report.phase in ("Pending", "Running")
    has_changed = previous.phase != report.phase or previous.message != message
    if has_changed and not is_routine:
        has_trouble = report.phase not in ("Succeeded", "Suspended") or report.reason == Reason.RENDER_FAILED
        warning = is_refused or has_trouble
        emit_event(api, resource, now, headline.reason, message, warning)


def _conditions(report: PhaseReport, previous: Status, generation: int, now: float) -> list[StatusCondition]:
    earlier_conditions = {condition.type: condition for condition in previous.conditions}

    def build(condition_type: Condition, holds: bool, reason: Reason, message: str) -> StatusCondition:
        earlier = earlier_conditions.get(condition_type)
        transition_time = format_timestamp(now)
        if earlier and earlier.status == str(holds):
            transition_time = earlier.last_transition_time
        return StatusCondition(
            type=condition_type,
            status="True" if holds else "False",
            reason=reason,
            message=message[:_LONGEST_MESSAGE],
            observed_generation=generation,
            last_transition_time=transition_time,
        )

    def in_phases(condition_type: Condition, *phases: Phase) -> StatusCondition:
        holds = report.phase in phases
        return build(condition_type, holds, report.reason, report.message if holds else "")

    if report.refusal:
        accepted = build(Condition.ACCEPTED, False, report.refusal.reason, report.refusal.message)
    else:
        accepted = build(Condition.ACCEPTED, True, Reason.VALID, "")
    return [
        accepted,
        in_phases(Condition.STALLED, "Stalled"),
        in_phases(Condition.SUSPENDED, "Suspended"),
        build(Condition.COMPLETE, report.phase == "Succeeded", report.reason, report.message),
        in_phases(Condition.FAILED, "Failed", "Invalid"),
    ]
