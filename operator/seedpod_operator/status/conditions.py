"""From where a resource stands to its phase and conditions, written once and only if they changed."""

from dataclasses import dataclass
from typing import TypeVar

from pydantic import ValidationError

from seedpod_operator.builders.names import Condition, Reason
from seedpod_operator.kube.api import Api, Object
from seedpod_operator.status.events import emit
from seedpod_operator.status.models import Phase, Status, StatusCondition
from seedpod_operator.workloads.diagnosis import Problem
from seedpod_operator.workloads.workload import timestamp_of

AnyStatus = TypeVar("AnyStatus", bound=Status)

_LONGEST_MESSAGE = 2000


@dataclass(frozen=True)
class Standing:
    phase: Phase
    reason: Reason
    message: str
    refusal: Problem | None = None
    """Why the spec is not accepted. Work may still go on, under the spec before it."""

    @classmethod
    def invalid(cls, reason: Reason, message: str) -> "Standing":
        return cls("Invalid", reason, message, Problem(reason, message))


def status_of(item: Object, model: type[AnyStatus]) -> AnyStatus:
    """The stored status. All that it holds can be found again, so one that cannot be read counts as none."""
    try:
        return model.model_validate(item.get("status") or {})
    except ValidationError:
        return model()


def _conditions(standing: Standing) -> dict[Condition, tuple[bool, Reason, str]]:
    phase, reason, message, refusal = standing.phase, standing.reason, standing.message, standing.refusal

    def flag(holds: bool) -> tuple[bool, Reason, str]:
        return holds, reason, message if holds else ""

    return {
        Condition.ACCEPTED: (False, refusal.reason, refusal.message) if refusal else (True, Reason.VALID, ""),
        Condition.STALLED: flag(phase == "Stalled"),
        Condition.SUSPENDED: flag(phase == "Suspended"),
        Condition.COMPLETE: (phase == "Succeeded", reason, message),
        Condition.FAILED: flag(phase in ("Failed", "Invalid")),
    }


def write_status(api: Api, item: Object, status: Status, standing: Standing, now: float) -> None:
    """It is a 409 if `item` has changed since it was read."""
    generation = item["metadata"]["generation"]
    before = {each.type: each for each in status.conditions}
    conditions = []
    for kind, (holds, reason, message) in _conditions(standing).items():
        same = kind in before and before[kind].status == str(holds)
        condition = StatusCondition(
            type=kind,
            status="True" if holds else "False",
            reason=reason,
            message=message[:_LONGEST_MESSAGE],
            observed_generation=generation,
            last_transition_time=before[kind].last_transition_time if same else timestamp_of(now),
        )
        conditions.append(condition)
    headline = standing.refusal or standing
    message = headline.message[:_LONGEST_MESSAGE]
    changes = {"observed_generation": generation, "phase": standing.phase, "message": message, "conditions": conditions}
    written = status.model_copy(update=changes).model_dump(mode="json", exclude_none=True)
    if written == item.get("status"):
        return
    api.replace({**item, "status": written}, "status")
    notable = standing.refusal or standing.phase not in ("Pending", "Running")
    if notable and (status.phase, status.message) != (standing.phase, message):
        warning = bool(standing.refusal) or standing.phase not in ("Succeeded", "Suspended")
        emit(api, item, now, headline.reason, message, warning)
