"""The children of a Study or a Render during one pass: see which ended, create the missing, remove the rest."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from seedpod_operator.backends.registry import BACKENDS_BY_KIND
from seedpod_operator.builders import names
from seedpod_operator.builders.templating import TemplateError
from seedpod_operator.kube.api import Api, ApiError
from seedpod_operator.kube.events import WarningCache, events_about
from seedpod_operator.kube.kinds import KINDS, NETWORK_POLICY, POD
from seedpod_operator.kube.objects import Object, is_being_deleted
from seedpod_operator.workloads import metrics
from seedpod_operator.workloads.child_builder import ChildBuilder, DesiredChild
from seedpod_operator.workloads.diagnosis import STARTING, Problem, diagnose, diagnose_refusal, waiting_since
from seedpod_operator.workloads.packs import runs_of
from seedpod_operator.workloads.pod_state import has_ended
from seedpod_operator.workloads.reasons import Reason
from seedpod_operator.workloads.termination import Termination, failed_termination, termination_of
from seedpod_operator.workloads.trimming import trimmed
from seedpod_operator.workloads.workload import Workload

POLL_SECONDS = 5
"""How often to look at children that are starting or ending. Deadlines and events change no watched object."""

_CHILD_KINDS = KINDS | {name: backend.kind for name, backend in BACKENDS_BY_KIND.items()}


@dataclass(frozen=True)
class CachedChildren:
    """An owner's children, from the cache. Take them before reading the owner and its ledger, so they are not newer."""

    items: list[Object] = field(default_factory=list)
    deleted_pods: list[Object] = field(default_factory=list)


@dataclass(frozen=True)
class FailedCreation:
    """A child that could not be created."""

    problem: Problem
    first_tried_at: float
    last_tried_at: float


@dataclass
class StartHistory:
    """What is kept between passes about children that have not started. Losing it only makes deadlines later."""

    warnings: WarningCache
    failed_creations: dict[str, FailedCreation] = field(default_factory=dict)
    deadline_reset_at: dict[str, float] = field(default_factory=dict)
    """When each child was last seen in a wait that does not count against the start deadline."""

    def keep_only(self, desired: set[str], missing: set[str]) -> None:
        self.failed_creations = {name: each for name, each in self.failed_creations.items() if name in missing}
        self.deadline_reset_at = {name: time for name, time in self.deadline_reset_at.items() if name in desired}


def _with_labels(pods: Iterable[Object], labels: Mapping[str, str]) -> list[Object]:
    return [pod for pod in pods if labels.items() <= pod["metadata"]["labels"].items()]


def _by_workload_name(pods: Iterable[Object]) -> defaultdict[str, list[Object]]:
    grouped = defaultdict(list)
    for pod in pods:
        grouped[pod["metadata"]["labels"].get(names.WORKLOAD, "")].append(pod)
    return grouped


def _is_transient(error: ApiError) -> bool:
    """Whether the trouble is the API server's, and not the child's. A broken webhook is reported like a refusal."""
    if error.status >= 500:
        return "webhook" not in str(error)
    return error.status in (0, 401, 408, 429)


class Children:
    """One owner's children at one moment. Methods take a child's name."""

    def __init__(
        self, api: Api, builder: ChildBuilder, cached: CachedChildren, history: StartHistory, now: float
    ) -> None:
        self._api = api
        self._builder = builder
        self._history = history
        self._now = now
        self._namespace = builder.owner.namespace
        self._to_recreate: set[str] = set()

        pods = [item for item in cached.items if item["kind"] == POD.name]
        self._live_pods = [pod for pod in pods if not has_ended(pod, now)]
        self._pods = _by_workload_name(pods)
        self._deleted_pods = _by_workload_name(cached.deleted_pods)
        self._existing = {item["metadata"]["name"]: item for item in cached.items if item["kind"] != POD.name}
        self.workloads = {
            name: Workload.with_own_pods(item, self._pods[name], self._deleted_pods[name])
            for name, item in self._existing.items()
            if item["kind"] in BACKENDS_BY_KIND and not is_being_deleted(item)
        }

    def has_live_pods(self, labels: Mapping[str, str]) -> bool:
        return bool(_with_labels(self._live_pods, labels))

    def all_pods_of(self, name: str) -> list[Object]:
        """The pods of a workload that may be gone itself, the deleted ones included."""
        return self._pods[name] + self._deleted_pods[name]

    def runs_in(self, name: str) -> list[str]:
        """The runs that a workload was made for, which may be gone itself."""
        items = [self._existing[name]] if name in self._existing else self.all_pods_of(name)
        return runs_of(items[0]) if items else []

    def training_workload_name(self, purpose: str) -> str:
        """How far a name is cut depends on the backend, so a workload that exists keeps its own after an edit."""
        name = self._builder.training_workload_name(purpose)
        return self._workload_names_by_hash.get(names.hash_in(name), name)

    @cached_property
    def _workload_names_by_hash(self) -> dict[str, str]:
        return {names.hash_in(name): name for name, item in self._existing.items() if item["kind"] in BACKENDS_BY_KIND}

    def names_not_created(self) -> list[str]:
        return list(self._history.failed_creations)

    def start_problem(self, name: str) -> Problem | None:
        """What keeps a desired workload from running, or None if it runs."""
        if workload := self.workloads.get(name):
            return diagnose(workload, self._now, lambda item: self._history.warnings.about(item, self._now))
        if failed := self._history.failed_creations.get(name):
            return failed.problem
        return STARTING

    def termination(self, name: str) -> Termination | None:
        """How a desired workload ended, or None while it has not. To miss the start deadline is an end too."""
        workload = self.workloads.get(name)
        termination = termination_of(workload, self._now, lambda _: []) if workload else None
        if workload and termination and not termination.succeeded:
            termination = self._termination_from_api(name, workload)
        return termination or self._check_start_deadline(name)

    def _termination_from_api(self, name: str, cached: Workload) -> Termination | None:
        """The cache may lag, so a failure is confirmed with the pods and events that the API server has."""
        pods = [trimmed(pod) for pod in self._api.list(POD, self._namespace, {names.WORKLOAD: name})]
        workload = Workload.with_own_pods(cached.item, pods, self._deleted_pods[name])
        return termination_of(workload, self._now, lambda pod: events_about(self._api, pod))

    @cached_property
    def _any_workload_started(self) -> bool:
        return any(workload.all_pods_started for workload in self.workloads.values())

    def _check_start_deadline(self, name: str) -> Termination | None:
        workload = self.workloads.get(name)
        problem = self.start_problem(name)
        was_tried = workload or name in self._history.failed_creations
        if problem is None or not was_tried:
            return None
        if workload and workload.settings_digest != self._builder.settings_digest:
            self.recreate(name)  # the edited settings may let it start
            return None

        waits_behind_own_runs = problem.is_lack_of_room and self._any_workload_started
        if problem.reason == Reason.QUEUED or waits_behind_own_runs:
            self._history.deadline_reset_at[name] = self._now
        since = waiting_since(workload) if workload else self._history.failed_creations[name].first_tried_at
        since = max(since, self._history.deadline_reset_at.get(name, 0))
        seconds = self._builder.pods.start_deadline_seconds
        if self._now < since + seconds:
            return None
        error = f"Nothing started within pods.startDeadlineSeconds ({seconds}). {problem.reason}: {problem.message}"
        return failed_termination(Reason.START_DEADLINE, error)

    def recreate(self, name: str) -> None:
        """Remove a workload in this pass, although it is desired. A later pass creates it anew."""
        self._to_recreate.add(name)

    def create_missing(self, desired: list[DesiredChild]) -> None:
        desired_names = {child.name for child in desired}
        missing = desired_names - self._existing.keys()
        self._history.keep_only(desired_names, missing)
        for child in desired:
            if child.name not in missing:
                continue
            if child.after_pods and self.has_live_pods(child.after_pods):
                continue
            if self._runs_with_live_pods.isdisjoint(child.runs):
                self._try_to_create(child)

    @cached_property
    def _runs_with_live_pods(self) -> set[str]:
        return {run for pod in self._live_pods for run in runs_of(pod)}

    def _try_to_create(self, child: DesiredChild) -> None:
        """Create the child, or record why not. One that was refused is tried again once per poll."""
        failures = self._history.failed_creations
        earlier = failures.get(child.name)
        if earlier and self._now < earlier.last_tried_at + POLL_SECONDS - 1:
            return
        first_tried_at = earlier.first_tried_at if earlier else self._now
        for needed in child.needs:
            if needed in failures:  # with no time of its own last try, it follows as soon as the other exists
                failures[child.name] = FailedCreation(failures[needed].problem, first_tried_at, last_tried_at=0)
                return
        if problem := self._create(child):
            failures[child.name] = FailedCreation(problem, first_tried_at, self._now)
        else:
            failures.pop(child.name, None)

    def _create(self, child: DesiredChild) -> Problem | None:
        """None if the child exists afterwards."""
        try:
            manifest = child.build()
        except TemplateError as error:
            return Problem(Reason.WORKLOAD_REFUSED, str(error))
        kind = manifest["kind"]
        try:
            self._api.create(manifest, _CHILD_KINDS[kind])
        except ApiError as error:
            if _is_transient(error):
                raise
            already_exists = error.status == 409
            return None if already_exists else diagnose_refusal(kind, error)
        if kind in BACKENDS_BY_KIND:
            metrics.WORKLOADS_CREATED.labels(manifest["metadata"]["labels"][names.ROLE]).inc()
        return None

    def remove_undesired(self, desired: list[DesiredChild]) -> None:
        """Call this only once every outcome is stored: a pod's termination message goes with it."""
        kept = {child.name for child in desired} - self._to_recreate
        for name, item in self._existing.items():
            if name in kept or is_being_deleted(item) or self._protects_live_pods(item):
                continue
            try:
                self._api.delete(_CHILD_KINDS[item["kind"]], self._namespace, name, uid=item["metadata"]["uid"])
            except ApiError as error:
                if error.status != 409:  # a newer object has taken the name
                    raise

    def _protects_live_pods(self, item: Object) -> bool:
        if item["kind"] != NETWORK_POLICY.name:
            return False
        return self.has_live_pods({names.RUN: item["metadata"]["labels"][names.RUN]})

    def next_poll_at(self, desired: list[DesiredChild]) -> float | None:
        """When to look again, if a child is starting or ending. Otherwise a watch will tell of any change."""
        pods_are_leaving = any(is_being_deleted(pod) for pod in self._live_pods)
        all_steady = all(self._is_steady(child.name) for child in desired)
        return self._now + POLL_SECONDS if pods_are_leaving or not all_steady else None

    def _is_steady(self, name: str) -> bool:
        workload = self.workloads.get(name)
        if workload is None:
            return name in self._existing
        is_ending = workload.deleted_pods or any(has_ended(pod, self._now) for pod in workload.pods)
        return workload.all_pods_started and not is_ending
