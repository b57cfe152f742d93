"""Reading a pod's status."""

from pydantic import ValidationError

from seedpod_core.orders import Outcome
from seedpod_operator.builders import names
from seedpod_operator.kube.objects import Object, parse_timestamp

_LOST_NODE_SECONDS = 30


def container_state(pod: Object, state: str) -> Object | None:
    """The details of the main container, if it is in that state: `waiting`, `running` or `terminated`."""
    for status in pod["status"].get("containerStatuses", []):
        if status["name"] == names.CONTAINER:
            return status.get("state", {}).get(state)
    return None


def has_started(pod: Object) -> bool:
    return container_state(pod, "running") is not None or container_state(pod, "terminated") is not None


def has_exited(pod: Object) -> bool:
    """Whether the kubelet has said that the program is over, or will never start."""
    return container_state(pod, "terminated") is not None or pod["status"].get("phase") in ("Succeeded", "Failed")


def has_ended(pod: Object, now: float) -> bool:
    """A pod on a lost node never reports its end, so one that is long past its grace period counts too."""
    if has_exited(pod):
        return True
    grace_ends = pod["metadata"].get("deletionTimestamp")
    return grace_ends is not None and now > parse_timestamp(grace_ends) + _LOST_NODE_SECONDS


def finished_at(pod: Object) -> float | None:
    """When the main container exited, if the kubelet has said so."""
    terminated = container_state(pod, "terminated") or {}
    timestamp = terminated.get("finishedAt")
    return parse_timestamp(timestamp) if timestamp else None


def outcome_of(pod: Object) -> Outcome | None:
    """What the pod's termination message says, if it is an outcome."""
    terminated = container_state(pod, "terminated") or {}
    try:
        return Outcome.model_validate_json(terminated.get("message", ""))
    except ValidationError:
        return None
