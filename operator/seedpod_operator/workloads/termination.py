"""How a workload ended: with a result, by the program's own fault, or by a disruption such as an eviction."""

import re
import signal
from dataclasses import dataclass

from seedpod_core.orders import Outcome
from seedpod_operator.backends.registry import is_chief
from seedpod_operator.kube.events import EventLookup
from seedpod_operator.kube.objects import Object, condition, is_being_deleted, parse_timestamp
from seedpod_operator.workloads.pod_state import container_state, finished_at, has_ended, outcome_of
from seedpod_operator.workloads.reasons import Reason
from seedpod_operator.workloads.workload import Workload

_PEER_EXIT_SECONDS = 20  # how long the other pods of a group get to exit by themselves, and so to show who failed first
_LONGEST_ERROR = 600
_STOPPED_EXIT_CODES = (130, 137, 143)  # SIGINT, SIGKILL, SIGTERM
# When the pods of a group ended in different ways, the earliest of these is the cause, and the others its effects.
_CAUSE_ORDER = (
    Reason.BAD_SETTINGS,
    Reason.OUT_OF_MEMORY,
    Reason.OUT_OF_DISK,
    Reason.CRASHED,
    Reason.NO_PROGRESS,
    Reason.DISRUPTED,
)
# The kubelet's words for the limit of a pod, a container and a volume. For a full node it has others.
_OVER_DISK_LIMIT = re.compile("ephemeral local storage usage|local ephemeral storage limit|Usage of EmptyDir volume")
_OUTCOME_STATUS = {Reason.BAD_SETTINGS: "invalid", Reason.START_DEADLINE: "invalid", Reason.DISRUPTED: "interrupted"}


@dataclass(frozen=True)
class Termination:
    """Why a workload ended, and the outcome to record for it."""

    reason: Reason
    outcome: Outcome

    @property
    def succeeded(self) -> bool:
        return self.reason == Reason.FINISHED


def failed_termination(reason: Reason, error: str, reported: Outcome | None = None) -> Termination:
    """An end without a result. `reported` is what the pod said, if anything. A long error keeps its two ends."""
    if len(error) > _LONGEST_ERROR:
        head = error[: _LONGEST_ERROR // 3]
        tail = error[-_LONGEST_ERROR * 2 // 3 :]
        error = f"{head} ... {tail}"
    outcome = reported or Outcome(status="failed")
    changes = {"status": _OUTCOME_STATUS.get(reason, "failed"), "error": f"{reason}: {error.strip()}", "score": None}
    return Termination(reason, outcome.model_copy(update=changes))


def termination_of(workload: Workload, now: float, events: EventLookup) -> Termination | None:
    """How the workload ended, or None while it is too early to say."""
    alive = [pod for pod in workload.pods if not has_ended(pod, now)]
    ended = [pod for pod in workload.pods if has_ended(pod, now)] + workload.deleted_pods
    if not ended and not workload.preempted_pods and not workload.is_marked_ended:
        return None
    if alive and _should_wait_for_peers(workload, alive, ended, now):
        return None

    chiefs = [pod for pod in ended if is_chief(pod)]
    preempted_chiefs = [pod for pod in workload.preempted_pods if is_chief(pod)]
    chief_outcomes = [outcome for outcome in map(outcome_of, chiefs + preempted_chiefs) if outcome]
    for outcome in chief_outcomes:
        if outcome.status == "complete":
            return Termination(Reason.FINISHED, outcome)
    if (workload.is_held or not ended) and not workload.is_marked_ended:
        return None  # its queue took the pods back, and will let it go on from the same place in line

    cause = _root_cause(ended, workload.pod_count == 1, now, events)
    if cause:
        saved_step = max((outcome.step for outcome in chief_outcomes), default=0)
        return Termination(cause.reason, cause.outcome.model_copy(update={"step": saved_step}))
    if alive and not chiefs:
        return None  # the workers are done, and the chief still evaluates and uploads
    if chiefs or (workload.is_marked_ended and not workload.is_marked_failed):
        return failed_termination(Reason.RESULT_LOST, "The pod exited well, but its termination message is gone.")
    return failed_termination(Reason.DISRUPTED, "The pod is gone.")


def _should_wait_for_peers(workload: Workload, alive: list[Object], ended: list[Object], now: float) -> bool:
    if len(alive) >= workload.pod_count:
        return True  # some controllers start a deleted pod again
    return not ended or now < min(map(_ended_at, ended)) + _PEER_EXIT_SECONDS


def _ended_at(pod: Object) -> float:
    """A pod that never ran, such as one that the kubelet refused, has no exit time. Its peers wait to meet it."""
    metadata = pod["metadata"]
    return finished_at(pod) or parse_timestamp(metadata.get("deletionTimestamp") or metadata["creationTimestamp"])


def _root_cause(ended: list[Object], is_only_pod: bool, now: float, events: EventLookup) -> Termination | None:
    """The failure that best explains the others. Among equals, pods that exited by themselves come first, by time."""
    in_order = sorted(ended, key=lambda pod: (is_being_deleted(pod), finished_at(pod) or now))
    terminations = [_pod_failure(pod, is_only_pod, events) for pod in in_order]
    failures = [termination for termination in terminations if termination]
    return min(failures, key=lambda failure: _CAUSE_ORDER.index(failure.reason), default=None)


def _pod_failure(pod: Object, is_only_pod: bool, events: EventLookup) -> Termination | None:
    """What ended one pod. None if it exited well."""
    terminated = container_state(pod, "terminated") or {}
    exit_code = terminated.get("exitCode")
    if exit_code == 0:
        return None
    reported = outcome_of(pod)
    reported_error = reported.error if reported else None
    deleted = is_being_deleted(pod)

    if reported and reported.status == "invalid":
        return failed_termination(Reason.BAD_SETTINGS, reported_error or "", reported)
    if disruption := condition(pod, "DisruptionTarget"):
        cause = disruption.get("message") or disruption.get("reason", "")
        return failed_termination(Reason.DISRUPTED, cause, reported)
    if terminated.get("reason") == "OOMKilled":
        return failed_termination(Reason.OUT_OF_MEMORY, "The pod ran out of memory. Raise pods.memory.", reported)
    if eviction := _eviction_for_disk(pod, events):
        return failed_termination(Reason.OUT_OF_DISK, f"{eviction} Raise pods.ephemeralStorage.", reported)
    if exit_code is None:
        return _failure_without_exit_code(pod)

    stopped = exit_code in _STOPPED_EXIT_CODES
    if stopped and not deleted and _was_killed_by_liveness_probe(events(pod)):
        return failed_termination(Reason.NO_PROGRESS, "The pod made no progress for pods.stallSeconds.", reported)
    # In a group, the controller deletes the rest once one pod fails, so there a deletion does not explain a crash.
    if stopped or (deleted and is_only_pod):
        cause = "The pod was deleted." if deleted else pod["status"].get("message") or _describe_exit(exit_code)
        return failed_termination(Reason.DISRUPTED, reported_error or cause, reported)
    if reported_error:
        return failed_termination(Reason.CRASHED, reported_error, reported)

    # With no outcome written, the kubelet gives the end of the log, where progress lines would crowd out the error.
    log = [line for line in terminated.get("message", "").splitlines() if '"stepsPerSecond":' not in line]
    return failed_termination(Reason.CRASHED, "\n".join([_describe_exit(exit_code), *log]))


def _failure_without_exit_code(pod: Object) -> Termination:
    """The main container never ran, or its node never said how it ended."""
    if not is_being_deleted(pod):
        for status in pod["status"].get("initContainerStatuses", []):
            if status.get("state", {}).get("terminated", {}).get("exitCode"):
                return failed_termination(Reason.CRASHED, f"The init container {status['name']} failed.")
    return failed_termination(Reason.DISRUPTED, pod["status"].get("message") or "The pod was deleted.")


def _eviction_for_disk(pod: Object, events: EventLookup) -> str | None:
    """The kubelet's message, if it evicted the pod for using more disk than its limit.

    The pod's status may show the exit before it shows the eviction, but the event comes first.
    """
    for report in (pod["status"], *events(pod)):
        if report.get("reason") == "Evicted" and _OVER_DISK_LIMIT.search(report.get("message", "")):
            return report["message"].strip()
    return None


def _was_killed_by_liveness_probe(events: list[Object]) -> bool:
    """The pod's status does not tell a kill by the kubelet from any other, so this takes its events."""
    probe_failed = any(event.get("message", "").startswith("Liveness probe failed") for event in events)
    killed = any(event.get("reason") == "Killing" for event in events)
    return probe_failed and killed


def _describe_exit(exit_code: int) -> str:
    signal_number = exit_code - 128
    if signal_number in set(signal.Signals):
        return f"The program was ended by {signal.Signals(signal_number).name}."
    return f"Exit status {exit_code}."
