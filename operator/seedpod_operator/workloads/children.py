"""One pass over the children of a Study or a Render: judge them, create the missing, remove the rest."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from seedpod_operator.builders import names
from seedpod_operator.builders.names import Reason
from seedpod_operator.builders.templating import TemplateError
from seedpod_operator.kube.api import KINDS, POD, Api, ApiError, Object
from seedpod_operator.runtime import metrics
from seedpod_operator.runtime.informer import trimmed
from seedpod_operator.status.events import RecentWarnings, all_about
from seedpod_operator.workloads.child_builder import Blueprint, Wanted
from seedpod_operator.workloads.diagnosis import STARTING, Problem, diagnose, refusal, waiting_since
from seedpod_operator.workloads.termination import Verdict, judge, never_started
from seedpod_operator.workloads.workload import Workload, has_ended

POLL_SECONDS = 5
"""Deadlines pass, and the kubelet's complaints arrive, without any change to a watched object."""

_TRANSIENT = (0, 401, 408, 429)


@dataclass(frozen=True)
class Snapshot:
    """An owner's children. Take it before reading the owner and its ledger, so that it is never newer than they are."""

    items: list[Object] = field(default_factory=list)
    departed: list[Object] = field(default_factory=list)


@dataclass
class Waits:
    """What the operator remembers of waiting children. A restart only makes deadlines later."""

    warnings: RecentWarnings
    refused: dict[str, tuple[Problem, float, float]] = field(default_factory=dict)
    """For each child that could not be created: why, since when, and when it was last tried."""
    excused: dict[str, float] = field(default_factory=dict)
    """When each was last seen waiting for a good reason."""


def _labelled(pods: Iterable[Object], labels: Mapping[str, str]) -> list[Object]:
    return [pod for pod in pods if labels.items() <= pod["metadata"]["labels"].items()]


def _by_workload(pods: Iterable[Object]) -> dict[str, list[Object]]:
    grouped: dict[str, list[Object]] = {}
    for pod in pods:
        for owner in pod["metadata"]["ownerReferences"]:
            grouped.setdefault(owner["uid"], []).append(pod)
    return grouped


class Children:
    def __init__(self, api: Api, blueprint: Blueprint, snapshot: Snapshot, waits: Waits, now: float) -> None:
        self._api, self._blueprint, self._snapshot, self._waits, self._now = api, blueprint, snapshot, waits, now
        self._namespace = blueprint.owner["metadata"]["namespace"]
        self._pods = [item for item in snapshot.items if item["kind"] == "Pod"]
        self._alive = [pod for pod in self._pods if not has_ended(pod, now)]
        self._items = {item["metadata"]["name"]: item for item in snapshot.items if item["kind"] != "Pod"}
        self._replaced: set[str] = set()
        self.needs_polling = False
        pods, departed = _by_workload(self._pods), _by_workload(snapshot.departed)
        self.workloads = {
            name: Workload(item, pods.get(item["metadata"]["uid"], []), departed.get(item["metadata"]["uid"], []))
            for name, item in self._items.items()
            if item["kind"] in ("Job", "TFJob") and "deletionTimestamp" not in item["metadata"]
        }

    @cached_property
    def _any_runs(self) -> bool:
        return any(workload.is_running for workload in self.workloads.values())

    def alive(self, labels: Mapping[str, str]) -> bool:
        return bool(_labelled(self._alive, labels))

    def remains(self, name: str) -> list[Object]:
        """The pods of a workload that may be gone itself."""
        return _labelled(self._pods + self._snapshot.departed, {names.WORKLOAD: name})

    def problem(self, name: str) -> Problem | None:
        """What keeps a wanted workload from running."""
        if workload := self.workloads.get(name):
            return diagnose(workload, self._now, lambda item: self._waits.warnings.about(item, self._now))
        return self._waits.refused[name][0] if name in self._waits.refused else STARTING

    def refusals(self) -> dict[str, Problem]:
        return {name: problem for name, (problem, *_) in self._waits.refused.items()}

    def verdict(self, name: str) -> Verdict | None:
        """How a wanted workload ended, or None while it has not."""
        workload = self.workloads.get(name)
        verdict = workload and judge(workload, self._now, lambda _: [])
        if workload and verdict and verdict.reason != Reason.FINISHED:  # no blame on a cache that may lag
            pods = [trimmed(pod) for pod in self._api.list(POD, self._namespace, {names.WORKLOAD: name})]
            workload = replace(workload, pods=_by_workload(pods).get(workload.item["metadata"]["uid"], []))
            verdict = judge(workload, self._now, lambda pod: all_about(self._api, pod))
        return verdict or self._overdue(name)

    def _overdue(self, name: str) -> Verdict | None:
        workload, problem = self.workloads.get(name), self.problem(name)
        if problem is None or not (workload or name in self._waits.refused):
            return None
        if workload and workload.note(names.SETTINGS) != self._blueprint.digest:
            self.start_again(name)  # the edit may be the cure
            return None
        if problem.reason == Reason.QUEUED or (problem.is_lack_of_room and self._any_runs):
            self._waits.excused[name] = self._now
        since = waiting_since(workload) if workload else self._waits.refused[name][1]
        deadline = self._blueprint.pods.start_deadline_seconds
        if self._now < max(since, self._waits.excused.get(name, 0)) + deadline:
            return None
        return never_started(deadline, f"{problem.reason}: {problem.message}")

    def start_again(self, name: str) -> None:
        """Remove a workload in this pass, although it is wanted. A later pass creates it anew."""
        self._replaced.add(name)

    def _is_steady(self, name: str) -> bool:
        if (workload := self.workloads.get(name)) is None:
            return name in self._items
        ending = workload.departed or any(has_ended(pod, self._now) for pod in workload.pods)
        return workload.is_running and not ending

    def create_missing(self, wanted: list[Wanted]) -> None:
        kept = {child.name for child in wanted}
        missing = kept - self._items.keys()
        self._waits.refused = {name: each for name, each in self._waits.refused.items() if name in missing}
        self._waits.excused = {name: each for name, each in self._waits.excused.items() if name in kept}
        for child in wanted:
            if child.name in missing and not (child.after and self.alive(child.after)):
                self._create(child)
        leaving = any("deletionTimestamp" in pod["metadata"] for pod in self._alive)
        self.needs_polling = leaving or not all(map(self._is_steady, kept))

    def _create(self, child: Wanted) -> None:
        _, since, tried = self._waits.refused.get(child.name, (None, self._now, 0))
        if self._now < tried + POLL_SECONDS - 1:
            return
        if lack := next((self._waits.refused[name] for name in child.needs if name in self._waits.refused), None):
            self._waits.refused[child.name] = (lack[0], since, 0)
            return
        try:
            manifest = child.build()
            self._api.create(manifest)
        except TemplateError as error:
            self._waits.refused[child.name] = (Problem(Reason.WORKLOAD_REFUSED, str(error)), since, self._now)
            return
        except ApiError as error:
            if error.status in _TRANSIENT or (error.status >= 500 and "webhook" not in str(error)):
                raise
            if error.status != 409:
                self._waits.refused[child.name] = (refusal(manifest["kind"], error), since, self._now)
                return
        else:
            if manifest["kind"] in ("Job", "TFJob"):
                metrics.WORKLOADS_CREATED.labels(manifest["metadata"]["labels"][names.ROLE]).inc()
        self._waits.refused.pop(child.name, None)

    def remove_others(self, wanted: list[Wanted]) -> None:
        """Call this only once every verdict is stored: a pod's termination message goes with it."""
        kept = {child.name for child in wanted} - self._replaced
        for name, item in self._items.items():
            metadata = item["metadata"]
            if name in kept or "deletionTimestamp" in metadata:
                continue
            if item["kind"] == "NetworkPolicy" and self.alive({names.RUN: metadata["labels"][names.RUN]}):
                continue
            try:
                self._api.delete(KINDS[item["kind"]], self._namespace, name, uid=metadata["uid"])
            except ApiError as error:
                if error.status != 409:
                    raise
