"""A workload of any kind, together with its pods."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from seedpod_operator.backends.base import Backend
from seedpod_operator.backends.registry import BACKENDS_BY_KIND
from seedpod_operator.builders import names
from seedpod_operator.kube.objects import Object, condition
from seedpod_operator.workloads.pod_state import has_started


@dataclass(frozen=True)
class Workload:
    """What the operator has seen of one workload. `item` is the workload's own object."""

    item: Object
    pods: list[Object] = field(default_factory=list)
    deleted_pods: list[Object] = field(default_factory=list)
    """The last state of its pods that no longer exist."""

    @classmethod
    def with_own_pods(cls, item: Object, pods: Iterable[Object], deleted_pods: Iterable[Object]) -> Self:
        """Takes pods that are labelled with the workload's name, and keeps those that it owns."""
        backend = BACKENDS_BY_KIND[item["kind"]]
        return cls(
            item,
            [pod for pod in pods if backend.owns(item, pod)],
            [pod for pod in deleted_pods if backend.owns(item, pod)],
        )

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
    def is_held(self) -> bool:
        """Whether a queueing system keeps it suspended."""
        return self.backend.is_held(self.item)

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
