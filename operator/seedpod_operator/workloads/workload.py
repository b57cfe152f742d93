"""A Job or TFJob together with its pods, as the operator sees it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from seedpod_operator.backends.registry import BACKENDS_BY_KIND
from seedpod_operator.builders import names
from seedpod_operator.kube.api import Object

_GIVEN_UP_SECONDS = 30


def seconds_of(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def timestamp_of(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(item: Object, kind: str, status: str = "True") -> Object | None:
    conditions = item.get("status", {}).get("conditions") or []
    return next((each for each in conditions if each["type"] == kind and each["status"] == status), None)


def container_state(pod: Object, state: str) -> Object | None:
    """The details of the main container if it is `waiting`, `running` or `terminated`."""
    statuses = pod["status"].get("containerStatuses", [])
    return next((each.get("state", {}).get(state) for each in statuses if each["name"] == names.CONTAINER), None)


def has_ended(pod: Object, now: float) -> bool:
    """A pod on a lost node never reports its end, so one that is long past its grace period counts too."""
    if container_state(pod, "terminated") or pod["status"].get("phase") in ("Succeeded", "Failed"):
        return True
    deadline = pod["metadata"].get("deletionTimestamp")
    return deadline is not None and now > seconds_of(deadline) + _GIVEN_UP_SECONDS


def has_started(pod: Object) -> bool:
    return container_state(pod, "running") is not None or container_state(pod, "terminated") is not None


@dataclass(frozen=True)
class Workload:
    item: Object
    pods: list[Object] = field(default_factory=list)
    departed: list[Object] = field(default_factory=list)
    """The last state of its pods that were deleted."""

    @property
    def name(self) -> str:
        return self.item["metadata"]["name"]

    def note(self, key: str) -> str:
        return self.item["metadata"].get("annotations", {}).get(key, "")

    @property
    def count(self) -> int:
        return int(self.note(names.COUNT) or 1)

    @property
    def is_held(self) -> bool:
        return BACKENDS_BY_KIND[self.item["kind"]].is_held(self.item)

    @property
    def is_running(self) -> bool:
        """Whether all of its pods have started."""
        return sum(map(has_started, self.pods + self.departed)) >= self.count

    @property
    def ending(self) -> Object | None:
        """The condition by which its controller declared it over."""
        return condition(self.item, "Failed") or condition(self.item, "Complete") or condition(self.item, "Succeeded")
