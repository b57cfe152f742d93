"""How a workload ended: with a result, by the program's own fault, or by a disruption."""

import signal
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import ValidationError

from seedpod_core.orders import Outcome
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Reason
from seedpod_operator.kube.api import Object
from seedpod_operator.workloads.workload import Workload, condition, container_state, has_ended, seconds_of

EventsAbout = Callable[[Object], list[Object]]

LINGER_SECONDS = 20
"""How long the other pods of a group get to end by themselves, and so to say who was at fault."""

_LONGEST_ERROR = 600
_SIGNALLED = (130, 137, 143)
_BY_BLAME = (Reason.BAD_SETTINGS, Reason.OUT_OF_MEMORY, Reason.CRASHED, Reason.NO_PROGRESS, Reason.DISRUPTED)


@dataclass(frozen=True)
class Verdict:
    reason: Reason
    outcome: Outcome


def _verdict(reason: Reason, error: str, reported: Outcome | None = None) -> Verdict:
    """The error starts with the reason, so the ledger keeps both. A long one keeps its two ends."""
    if len(error) > _LONGEST_ERROR:
        error = f"{error[: _LONGEST_ERROR // 3]} ... {error[-_LONGEST_ERROR * 2 // 3 :]}"
    status = {Reason.BAD_SETTINGS: "invalid", Reason.START_DEADLINE: "invalid", Reason.DISRUPTED: "interrupted"}
    changes = {"status": status.get(reason, "failed"), "error": f"{reason}: {error.strip()}", "score": None}
    return Verdict(reason, (reported or Outcome(status="failed")).model_copy(update=changes))


def never_started(seconds: int, cause: str) -> Verdict:
    error = f"Nothing started within pods.startDeadlineSeconds ({seconds}). {cause}"
    return _verdict(Reason.START_DEADLINE, error)


def reason_in(error: str | None) -> Reason | None:
    """The reason that a verdict put at the start of an error."""
    return next((reason for reason in Reason if (error or "").startswith(f"{reason}: ")), None)


def outcome_of(pod: Object) -> Outcome | None:
    """What a pod's termination message says, if it is an outcome."""
    try:
        return Outcome.model_validate_json((container_state(pod, "terminated") or {}).get("message", ""))
    except ValidationError:
        return None


def _exit_words(code: int) -> str:
    signalled = code - 128 in set(signal.Signals)
    return f"The program was ended by {signal.Signals(code - 128).name}" if signalled else f"Exit status {code}"


def _init_failure(pod: Object) -> str | None:
    for status in pod["status"].get("initContainerStatuses", []):
        if status.get("state", {}).get("terminated", {}).get("exitCode"):
            return f"The init container {status['name']} failed."
    return None


def _failed_liveness(events: list[Object]) -> bool:
    """The pod's status does not tell a kill by the kubelet from any other, so this takes its events."""
    probed = any(event.get("message", "").startswith("Liveness probe failed") for event in events)
    return probed and any(event.get("reason") == "Killing" for event in events)


def _of_pod(pod: Object, alone: bool, events: EventsAbout) -> Verdict | None:
    """What ended one pod. None if it exited well."""
    terminated = container_state(pod, "terminated") or {}
    reported, code = outcome_of(pod), terminated.get("exitCode")
    deleted = "deletionTimestamp" in pod["metadata"]
    if code == 0:
        return None
    if reported and reported.status == "invalid":
        return _verdict(Reason.BAD_SETTINGS, reported.error or "", reported)
    if target := condition(pod, "DisruptionTarget"):
        return _verdict(Reason.DISRUPTED, target.get("message") or target.get("reason", ""), reported)
    if terminated.get("reason") == "OOMKilled":
        return _verdict(Reason.OUT_OF_MEMORY, "The pod ran out of memory. Raise pods.memory.", reported)
    if code is None:
        if failure := None if deleted else _init_failure(pod):
            return _verdict(Reason.CRASHED, failure)
        return _verdict(Reason.DISRUPTED, pod["status"].get("message") or "The pod was deleted.")
    if code in _SIGNALLED and not deleted and _failed_liveness(events(pod)):
        return _verdict(Reason.NO_PROGRESS, "The pod made no progress for pods.stallSeconds.", reported)
    # In a group, the controller deletes the rest once one pod fails, so there a deletion excuses nothing.
    if code in _SIGNALLED or (deleted and alone):
        cause = "The pod was deleted." if deleted else f"{_exit_words(code)}."
        return _verdict(Reason.DISRUPTED, (reported and reported.error) or cause, reported)
    if reported and reported.error:
        return _verdict(Reason.CRASHED, reported.error, reported)
    log = [line for line in terminated.get("message", "").splitlines() if '"stepsPerSecond":' not in line]
    return _verdict(Reason.CRASHED, "\n".join([f"{_exit_words(code)}.", *log]))


def _first_end(ended: list[Object]) -> float | None:
    times = [(container_state(pod, "terminated") or {}).get("finishedAt") for pod in ended]
    return min((seconds_of(time) for time in times if time), default=None)


def judge(workload: Workload, now: float, events: EventsAbout) -> Verdict | None:
    """The verdict on a workload, or None while it is too early for one."""
    alive = [pod for pod in workload.pods if not has_ended(pod, now)]
    ended = [pod for pod in workload.pods if has_ended(pod, now)] + workload.departed
    if not (ended or workload.ending):
        return None
    if alive:
        replaced = len(alive) >= workload.count  # a TFJob's controller may start a deleted pod again
        first_end = _first_end(ended)
        if replaced or first_end is None or now < first_end + LINGER_SECONDS:
            return None
    chiefs = [pod for pod in ended if names.is_chief(pod)]
    for chief in chiefs:
        if (reported := outcome_of(chief)) and reported.status == "complete":
            return Verdict(Reason.FINISHED, reported)
    if workload.is_held and not workload.ending:
        return None  # its queue took the pods back, and will let it go on from the same place in line
    ended.sort(key=lambda pod: ("deletionTimestamp" in pod["metadata"], _first_end([pod]) or now))  # causes first
    if faults := [fault for pod in ended if (fault := _of_pod(pod, workload.count == 1, events))]:
        worst = min(faults, key=lambda fault: _BY_BLAME.index(fault.reason))
        saved = max((reported.step for chief in chiefs if (reported := outcome_of(chief))), default=0)
        return Verdict(worst.reason, worst.outcome.model_copy(update={"step": saved}))
    if not chiefs and alive:
        return None  # the workers are done, and the chief still evaluates and uploads
    if chiefs or (workload.ending and workload.ending["type"] != "Failed"):
        return _verdict(Reason.RESULT_LOST, "The pod exited well, but its termination message is gone.")
    return _verdict(Reason.DISRUPTED, "The pod is gone.")
