"""A workload of any kind, together with its pods."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from seedpod_operator.backends.base import Backend
from seedpod_operator.backends.registry import BACKENDS_BY_KIND
from seedpod_operator.builders import names
from seedpod_operator.kube.objects import Object, condition, is_being_deleted
from seedpod_operator.workloads.pod_state import has_exited, has_started

_SUSPENDED = "Suspended"  # the controller of every kind sets this condition, and turns it False when it resumes


@dataclass(frozen=True)
class Workload:
    """What the operator has seen of one workload. `item` is the workload's own object."""

    item: Object
    pods: list[Object] = field(default_factory=list)
    deleted_pods: list[Object] = field(default_factory=list)
    """The last state of its pods that no longer exist."""
    preempted_pods: list[Object] = field(default_factory=list)
    """Pods that its queue took back, and that are in neither list above. Its controller will replace them."""

    @classmethod
    def with_own_pods(cls, item: Object, pods: Iterable[Object], deleted_pods: Iterable[Object]) -> Self:
        """Takes pods that are labelled with the workload's name, and keeps those that it owns."""
        backend = BACKENDS_BY_KIND[item["kind"]]
        present = [pod for pod in pods if backend.owns(item, pod)]
        gone = [pod for pod in deleted_pods if backend.owns(item, pod)]
        workload = cls(item, present, gone)
        if workload.is_marked_ended or not workload.is_in_queue:
            return workload
        # A queue can suspend and admit it between two passes, which leaves only the deleted pods to show for it. If
        # anybody else deleted them, the controller either replaces them too, or marks the workload as failed.
        leaving = [pod for pod in present if is_being_deleted(pod) and has_exited(pod)]
        return cls(item, [pod for pod in present if pod not in leaving], preempted_pods=leaving + gone)

    @property
    def backend(self) -> Backend:
        return BACKENDS_BY_KIND[self.item["kind"]]

    @property
    def pod_count(self) -> int:
        """How many pods it should have."""
        return int(self._annotation(names.POD_COUNT) or 1)

    @property
    def settings_digest(self) -> str:
        """A hash of the pod settings that it was made with."""
        return self._annotation(names.SETTINGS_DIGEST)

    @property
    def queue(self) -> str | None:
        """The name of its Kueue queue."""
        return self.item["metadata"]["labels"].get(names.KUEUE_QUEUE)

    @property
    def is_in_queue(self) -> bool:
        """Whether a queueing system decides when it runs."""
        return bool(self.queue or self.is_held or self.resumed_at)

    @property
    def is_held(self) -> bool:
        """Whether a queueing system keeps it suspended, or its controller has yet to see that it was admitted."""
        return self.backend.is_held(self.item) or condition(self.item, _SUSPENDED) is not None

    @property
    def resumed_at(self) -> str | None:
        """When its controller last let it go on after a suspension."""
        return (condition(self.item, _SUSPENDED, "False") or {}).get("lastTransitionTime")

    @property
    def all_pods_started(self) -> bool:
        started = [pod for pod in self.pods + self.deleted_pods if has_started(pod)]
        return len(started) >= self.pod_count

    @property
    def is_marked_failed(self) -> bool:
        """Whether its controller has declared it failed."""
        return condition(self.item, self.backend.failure_condition) is not None

    @property
    def is_marked_ended(self) -> bool:
        """Whether its controller has declared it over, for better or worse."""
        return self.is_marked_failed or condition(self.item, self.backend.success_condition) is not None

    def _annotation(self, key: str) -> str:
        return self.item["metadata"].get("annotations", {}).get(key, "")
