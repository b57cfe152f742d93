"""Why a workload has not started, and what the user can do about it."""

import re
from dataclasses import dataclass

from seedpod_operator.backends.registry import BACKENDS_BY_KIND, BUILT_IN_BACKEND
from seedpod_operator.kube.api import ApiError
from seedpod_operator.kube.events import EventLookup
from seedpod_operator.kube.objects import Object, condition, parse_timestamp
from seedpod_operator.workloads.pod_state import container_state, has_started
from seedpod_operator.workloads.reasons import Reason
from seedpod_operator.workloads.workload import Workload

_NORMAL_START_SECONDS = 4  # a healthy pod starts sooner, and so costs no look at events
_NO_CONTROLLER_SECONDS = 20
_LONGEST_DETAIL = 500
_IMAGE_REASONS = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable")
_VOLUME_EVENTS = ("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")
_CREATION_EVENTS = ("FailedCreate", "JobCreationFailed")
_UNBOUND_CLAIM = "unbound immediate"  # the scheduler's words for a claim that exists and has no volume yet
_ADVICE = {
    Reason.IMAGE_PULL: "Check pods.image and pods.imagePullSecrets.",
    Reason.UNSCHEDULABLE: "Lower pods.cpu, pods.memory or parallelism, check nodeSelector, or add nodes.",
    Reason.MISSING_SECRET: "Create it in this namespace, or correct its name.",
    Reason.MISSING_CLAIM: "Create the claim in this namespace, and check that it binds.",
    Reason.QUOTA: "Lower parallelism or the pods' size, or raise the quota.",
}


@dataclass(frozen=True)
class Problem:
    """What holds something up, as a reason and a sentence for the user."""

    reason: Reason
    message: str

    @property
    def is_fault(self) -> bool:
        """Whether it is more than the normal wait for a pod or a queue."""
        return self.reason not in (Reason.STARTING, Reason.QUEUED)

    @property
    def is_lack_of_room(self) -> bool:
        """Whether it may pass when other pods end."""
        return self.reason in (Reason.UNSCHEDULABLE, Reason.QUOTA)

    @property
    def is_unbound_claim(self) -> bool:
        return self.reason == Reason.MISSING_CLAIM and _UNBOUND_CLAIM in self.message


STARTING = Problem(Reason.STARTING, "The pod is starting.")


def diagnose(workload: Workload, now: float, events: EventLookup) -> Problem | None:
    """What holds a workload up, or None if all its pods have started."""
    if workload.is_held:
        queue = f"the queue {workload.queue}" if workload.queue else "its queue"
        return Problem(Reason.QUEUED, f"The workload waits in {queue}.")
    if workload.all_pods_started:
        return None
    for pod in workload.pods:
        if not has_started(pod):
            problem = diagnose_pod(pod, now, events)
            if problem != STARTING:
                return problem

    waited = now - waiting_since(workload)
    if len(workload.pods) < workload.pod_count and waited > _NORMAL_START_SECONDS:
        if warning := _latest_warning(_creation_events(workload, events), _CREATION_EVENTS):
            return _problem(Reason.POD_REFUSED, warning)
        if not workload.pods and waited > _NO_CONTROLLER_SECONDS:
            backend = workload.backend
            return Problem(Reason.NO_CONTROLLER, f"The {backend.kind.name} has no pods. {backend.no_pods_advice}")
    return STARTING


def _creation_events(workload: Workload, events: EventLookup) -> list[Object]:
    """Those found by name may be about the namesake of an earlier workload, and are then older than this one."""
    created = workload.item["metadata"]["creationTimestamp"]
    found = [event for creator in workload.backend.pod_creators(workload.item) for event in events(creator)]
    return [event for event in found if (event.get("lastTimestamp") or created) >= created]


def diagnose_pod(pod: Object, now: float, events: EventLookup) -> Problem:
    """What holds up a pod that has not started."""
    if unscheduled := condition(pod, "PodScheduled", "False"):
        if unscheduled.get("reason") == "SchedulingGated":
            return Problem(Reason.QUEUED, "The pod waits at a scheduling gate.")
        return _problem(Reason.UNSCHEDULABLE, unscheduled.get("message", "No node fits"))

    waiting = container_state(pod, "waiting") or {}
    waiting_reason = waiting.get("reason", "")
    if waiting_reason in _IMAGE_REASONS:
        return _problem(Reason.IMAGE_PULL, waiting.get("message") or waiting_reason)
    if waiting_reason.endswith("Error"):
        return _problem(Reason.BAD_CONTAINER, waiting.get("message") or waiting_reason)

    age = now - parse_timestamp(pod["metadata"]["creationTimestamp"])
    warning = _latest_warning(events(pod), _VOLUME_EVENTS) if age > _NORMAL_START_SECONDS else None
    return _problem(Reason.MOUNT_FAILED, warning) if warning else STARTING


def diagnose_refusal(kind: str, error: ApiError) -> Problem:
    """Why the API server would not create a child of that kind."""
    backend = BACKENDS_BY_KIND.get(kind)
    if error.status == 404 and backend and not backend.is_built_in:
        message = f"The cluster has no {kind} resource. Set pods.backend: {BUILT_IN_BACKEND.name}."
        return Problem(Reason.WORKLOAD_REFUSED, message)
    return _problem(Reason.WORKLOAD_REFUSED, str(error))


def waiting_since(workload: Workload) -> float:
    """When it could first have started. The wait begins anew each time that a queue lets it go."""
    timestamps = [item["metadata"]["creationTimestamp"] for item in (workload.item, *workload.pods)]
    timestamps += [pod["metadata"].get("deletionTimestamp") for pod in workload.preempted_pods]
    timestamps += [workload.item["status"].get("startTime"), workload.resumed_at]
    return max(parse_timestamp(timestamp) for timestamp in timestamps if timestamp)


def _problem(reason: Reason, detail: str) -> Problem:
    """A problem from Kubernetes' own message, with our advice."""
    reason = _more_exact_reason(detail) or reason
    detail = _without_changing_parts(detail)[:_LONGEST_DETAIL].rstrip(". ")
    return Problem(reason, f"{detail}. {_ADVICE.get(reason, '')}".strip())


def _more_exact_reason(detail: str) -> Reason | None:
    """These causes surface at several stages of a pod's start, and only the message tells them apart."""
    if re.search(r"[Ss]ecrets? \S+ not found|secret key|key \S+ in Secret", detail):
        return Reason.MISSING_SECRET
    if re.search(r"persistentvolumeclaim \S+ (not found|is being deleted)", detail) or _UNBOUND_CLAIM in detail:
        return Reason.MISSING_CLAIM
    if re.search(r"(exceeded|failed) quota", detail):
        return Reason.QUOTA
    return None


def _without_changing_parts(detail: str) -> str:
    """Drop what differs each time Kubernetes retries, such as a pod's name, so that the status is not rewritten."""
    detail = re.sub(r'^Error creating: (pods "\S+" is forbidden: )?', "", detail)
    detail = re.sub(r'^job "\S+" creation failed with error: ', "", detail)
    detail = re.sub(r'^Back-off pulling image "\S+": ErrImagePull: ', "", detail)
    return re.split(r" no new claims to deallocate| preemption: ", detail)[0]


def _latest_warning(events: list[Object], reason_prefixes: tuple[str, ...]) -> str | None:
    matching = [event for event in events if event.get("reason", "").startswith(reason_prefixes)]
    latest = max(matching, key=lambda event: event.get("lastTimestamp") or "", default=None)
    return latest.get("message") if latest else None
