"""Why a workload has not started, in words."""

import re
from dataclasses import dataclass

from seedpod_operator.builders.names import Reason
from seedpod_operator.kube.api import ApiError, Object
from seedpod_operator.workloads.termination import EventsAbout
from seedpod_operator.workloads.workload import Workload, condition, container_state, has_started, seconds_of

_PATIENCE_SECONDS = 4  # a healthy pod starts sooner, and so costs no look at events
_NO_CONTROLLER_SECONDS = 20
_IMAGE_REASONS = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable")
_VOLUME_EVENTS = ("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")
_UNBOUND = "unbound immediate"  # the scheduler's words for a claim that exists and has no volume yet
_FIXES = {
    Reason.IMAGE_PULL: "Check pods.image and pods.imagePullSecrets.",
    Reason.UNSCHEDULABLE: "Lower pods.cpu, pods.memory or parallelism, check nodeSelector, or add nodes.",
    Reason.MISSING_SECRET: "Create it in this namespace, or correct its name.",
    Reason.MISSING_CLAIM: "Create the claim in this namespace, and check that it binds.",
    Reason.QUOTA: "Lower parallelism or the pods' size, or raise the quota.",
    Reason.NO_CONTROLLER: "Check that its controller runs. For a TFJob that is Kubeflow's; or set pods.backend: job.",
}


@dataclass(frozen=True)
class Problem:
    reason: Reason
    message: str

    @property
    def is_fault(self) -> bool:
        return self.reason not in (Reason.STARTING, Reason.QUEUED)

    @property
    def is_lack_of_room(self) -> bool:
        return self.reason in (Reason.UNSCHEDULABLE, Reason.QUOTA)

    @property
    def is_unbound_claim(self) -> bool:
        return self.reason == Reason.MISSING_CLAIM and _UNBOUND in self.message


STARTING = Problem(Reason.STARTING, "The pod is starting.")


def _problem(reason: Reason, detail: str) -> Problem:
    """Kubernetes' own words choose between related reasons."""
    if re.search(r"[Ss]ecrets? \S+ not found|secret key|key \S+ in Secret", detail):
        reason = Reason.MISSING_SECRET
    elif re.search(r"persistentvolumeclaim \S+ (not found|is being deleted)", detail) or _UNBOUND in detail:
        reason = Reason.MISSING_CLAIM
    elif re.search(r"(exceeded|failed) quota", detail):
        reason = Reason.QUOTA
    detail = re.sub(r'^Error creating: (pods "\S+" is forbidden: )?', "", detail)  # each try names another pod
    detail = re.sub(r'^Back-off pulling image "\S+": ErrImagePull: ', "", detail)
    detail = re.split(r" no new claims to deallocate| preemption: ", detail)[0]
    return Problem(reason, f"{detail[:500].rstrip('. ')}. {_FIXES.get(reason, '')}".strip())


def refusal(kind: str, error: ApiError) -> Problem:
    """The API server would not create a child."""
    if error.status == 404 and kind == "TFJob":
        return Problem(Reason.WORKLOAD_REFUSED, "The cluster has no TFJob resource. Set pods.backend: job.")
    return _problem(Reason.WORKLOAD_REFUSED, str(error))


def _latest_warning(events: list[Object], reasons: tuple[str, ...]) -> str | None:
    matching = [event for event in events if event.get("reason", "").startswith(reasons)]
    latest = max(matching, key=lambda event: event.get("lastTimestamp") or "", default=None)
    return latest.get("message") if latest else None


def diagnose_pod(pod: Object, now: float, events: EventsAbout) -> Problem:
    """What holds up a pod that has not started."""
    if unscheduled := condition(pod, "PodScheduled", "False"):
        if unscheduled.get("reason") == "SchedulingGated":
            return Problem(Reason.QUEUED, "The pod waits at a scheduling gate.")
        return _problem(Reason.UNSCHEDULABLE, unscheduled.get("message", "No node fits"))
    waiting = container_state(pod, "waiting") or {}
    if waiting.get("reason") in _IMAGE_REASONS:
        return _problem(Reason.IMAGE_PULL, waiting.get("message") or waiting["reason"])
    if waiting.get("reason", "").endswith("Error"):
        return _problem(Reason.BAD_CONTAINER, waiting.get("message") or waiting["reason"])
    late = now > seconds_of(pod["metadata"]["creationTimestamp"]) + _PATIENCE_SECONDS
    if late and (warning := _latest_warning(events(pod), _VOLUME_EVENTS)):
        return _problem(Reason.MOUNT_FAILED, warning)
    return STARTING


def waiting_since(workload: Workload) -> float:
    """When it could first have started. Controllers set `startTime` anew when a queue lets a workload go."""
    item = workload.item
    times = [each["metadata"]["creationTimestamp"] for each in (item, *workload.pods)]
    return max(seconds_of(time) for time in (*times, item["status"].get("startTime")) if time)


def diagnose(workload: Workload, now: float, events: EventsAbout) -> Problem | None:
    """What holds a workload up, or None if all its pods have started."""
    if workload.is_held:
        return Problem(Reason.QUEUED, "The workload waits in its queue.")
    if workload.is_running:
        return None
    problems = [diagnose_pod(pod, now, events) for pod in workload.pods if not has_started(pod)]
    if fault := next((problem for problem in problems if problem != STARTING), None):
        return fault
    waited = now - waiting_since(workload)
    if len(workload.pods) < workload.count and waited > _PATIENCE_SECONDS:
        if warning := _latest_warning(events(workload.item), ("FailedCreate",)):
            return _problem(Reason.POD_REFUSED, warning)
        if not workload.pods and waited > _NO_CONTROLLER_SECONDS:
            return _problem(Reason.NO_CONTROLLER, f"The {workload.item['kind']} has no pods")
    return STARTING
