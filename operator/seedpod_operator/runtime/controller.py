"""The operator's threads. Informers put the keys of changed resources in a queue, and workers reconcile them.

A pass is one call of a reconciler. It reads its Study or Render from the API server, and the children from the cache.
Every replica keeps its cache current, so that it can take over at once. Only the leader makes passes.
"""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol, get_args

from seedpod_operator.backends.registry import BACKENDS
from seedpod_operator.builders import names
from seedpod_operator.builders.settings import Settings
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.api import Api, ApiError
from seedpod_operator.kube.kinds import DEPLOYMENT, KINDS, NETWORK_POLICY, POD, RENDER, SERVICE, STUDY, Kind
from seedpod_operator.kube.objects import Object, is_being_deleted
from seedpod_operator.reconcilers.context import ReconcilerContext
from seedpod_operator.reconcilers.render import RenderReconciler
from seedpod_operator.reconcilers.study import StudyReconciler
from seedpod_operator.runtime import metrics
from seedpod_operator.runtime.informer import Informer, owner_uid
from seedpod_operator.runtime.leader_election import LeaderElection, NotLeaderError
from seedpod_operator.runtime.work_queue import ResourceKey, WorkQueue
from seedpod_operator.status.events import emit_event
from seedpod_operator.status.models import Phase, RunCounts
from seedpod_operator.workloads.children import CachedChildren
from seedpod_operator.workloads.reasons import Reason

log = logging.getLogger("seedpod")

_FIRST_BACKOFF_SECONDS = 0.1
_LONGEST_BACKOFF_SECONDS = 30
_ERRORS_BEFORE_EVENT = 5  # by then the trouble is not transient, and the user should hear of it
_STUCK_SECONDS = 600


class Reconciler(Protocol):
    """Looks after one resource."""

    def reconcile(self, resource: Object, cached: CachedChildren, now: float, /) -> float | None:
        """One pass. Returns the time of the next, if one is needed even though nothing changes."""


_RECONCILERS: dict[str, Callable[[ReconcilerContext, str], Reconciler]] = {
    STUDY.name: StudyReconciler,
    RENDER.name: RenderReconciler,
}


class _Tracked(NamedTuple):
    """A resource that has had a pass. It gets a new reconciler if it is made again, or another replica has led."""

    uid: str
    term: int
    reconciler: Reconciler


class Controller:
    """Reconciles every Study and Render in the namespaces that `settings` cover."""

    def __init__(self, api: Api, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        self._api = api
        self._settings = settings
        self._clock = clock
        # The replicas that compete are those that serve the same namespaces.
        self._election = LeaderElection(api, settings.namespace or api.namespace)
        self._queue = WorkQueue()
        self._tracked: dict[ResourceKey, _Tracked] = {}
        self._keys_by_uid: dict[str, ResourceKey] = {}
        self._errors_in_a_row: Counter[ResourceKey] = Counter()

        studies = Informer(api, STUDY, settings, self._owner_changed)
        renders = Informer(api, RENDER, settings, self._owner_changed)
        self._child_informers = self._make_child_informers()
        self._informers = [studies, renders, *self._child_informers.values()]
        self._context = ReconcilerContext(
            api,
            settings,
            Templates(settings.templates),
            is_served=lambda kind: self._child_informers[kind].is_served,
            all_studies=studies.all_items,
        )

    def _make_child_informers(self) -> dict[Kind, Informer]:
        informer = partial(Informer, self._api, settings=self._settings, on_change=self._child_changed)
        informers = {}
        for backend in BACKENDS.values():
            informers[backend.kind] = informer(backend.kind, labels=names.OWNER, optional=not backend.is_built_in)
        for kind in (POD, SERVICE, DEPLOYMENT, NETWORK_POLICY):
            informers[kind] = informer(kind, labels=names.OWNER)
        return informers

    def start(self) -> None:
        """Start all threads, and return."""
        self._api.on_request = self._before_request
        threading.Thread(target=self._election.run, daemon=True).start()
        for informer in self._informers:
            threading.Thread(target=informer.run, daemon=True).start()
        for _ in range(self._settings.threads):
            threading.Thread(target=self._work, daemon=True).start()
        self._connect_gauges()

    def stop(self) -> None:
        """Stop writing, and hand over. Every pass is safe to cut short, so there is nothing to wait for."""
        self._election.resign()

    def _before_request(self, method: str) -> None:
        if method != "GET":  # a process that was frozen wakes up in the middle of a pass
            self._election.require_leadership()
        metrics.REQUESTS.labels(method).inc()

    def is_ready(self) -> bool:
        return all(informer.has_listed.is_set() for informer in self._informers)

    def health_problem(self) -> str | None:
        """Why the operator should be restarted, if it should."""
        for informer in self._informers:
            silence = time.monotonic() - informer.last_contact
            if silence > self._settings.unhealthy_seconds:
                return f"Nothing has been heard of {informer.kind.plural} for {silence:.0f} s."
        if self._queue.longest_pass_seconds() > _STUCK_SECONDS:
            return "A pass is stuck."
        return None

    def _connect_gauges(self) -> None:
        metrics.LEADER.set_function(self._election.is_leader)
        metrics.QUEUE_DEPTH.set_function(lambda: self._queue.depth() if self._election.is_leader() else 0)
        metrics.SYNC_AGE.set_function(lambda: time.monotonic() - min(each.last_contact for each in self._informers))
        for phase in get_args(Phase):
            metrics.STUDIES.labels(phase).set_function(partial(self._count_studies, phase))
        for state in RunCounts.model_fields.keys() - {"total"}:
            metrics.RUNS.labels(state).set_function(partial(self._count_runs, state))

    def _study_reconcilers(self) -> list[StudyReconciler]:
        if not self._election.is_leader():
            return []  # or a sum over the replicas would count studies twice
        tracked = list(self._tracked.values())  # a copy, since workers change it meanwhile
        return [each.reconciler for each in tracked if isinstance(each.reconciler, StudyReconciler)]

    def _count_studies(self, phase: Phase) -> int:
        return [study.phase for study in self._study_reconcilers()].count(phase)

    def _count_runs(self, state: str) -> int:
        return sum(getattr(study.counts, state) for study in self._study_reconcilers())

    def _owner_changed(self, resource: Object) -> None:
        self._queue.add(ResourceKey(resource["kind"], resource["metadata"]["namespace"], resource["metadata"]["name"]))

    def _child_changed(self, child: Object) -> None:
        """An owner that is not known yet has its first pass still ahead of it."""
        if key := self._keys_by_uid.get(owner_uid(child)):
            self._queue.add(key)

    def _work(self) -> None:
        for informer in self._informers:
            informer.has_listed.wait()
        while True:
            self._election.wait_for_leadership()
            key = self._queue.take()
            try:
                self._election.require_leadership()
                with metrics.RECONCILES.labels(key.kind).time():
                    self._reconcile(key)
                del self._errors_in_a_row[key]
            except NotLeaderError:
                self._queue.add(key)
            except Exception as error:  # one resource's trouble must not hold up the others
                self._retry_later(key, error)
            finally:
                self._queue.done(key)

    def _reconcile(self, key: ResourceKey) -> None:
        tracked = self._tracked.get(key)
        cached = self._cached_children(tracked.uid, key.namespace) if tracked else CachedChildren()
        resource = self._api.get(KINDS[key.kind], key.namespace, key.name)
        if resource is None or is_being_deleted(resource):
            self._untrack(key)  # the garbage collector takes the children, by their owner references
        elif tracked is None or (tracked.uid, tracked.term) != (resource["metadata"]["uid"], self._election.term):
            self._track(key, resource["metadata"]["uid"])
            self._reconcile(key)  # from the top, since the children must be taken before the resource is read
        else:
            self._run_pass(key, tracked.reconciler, resource, cached)

    def _cached_children(self, uid: str, namespace: str) -> CachedChildren:
        def in_namespace(items: list[Object]) -> list[Object]:
            """Anybody can copy a label, so what is in another namespace is no child."""
            return [item for item in items if item["metadata"]["namespace"] == namespace]

        items = [item for informer in self._child_informers.values() for item in informer.owned_by(uid)]
        deleted_pods = self._child_informers[POD].deleted_pods_of(uid)
        return CachedChildren(in_namespace(items), in_namespace(deleted_pods))

    def _run_pass(self, key: ResourceKey, reconciler: Reconciler, resource: Object, cached: CachedChildren) -> None:
        try:
            next_pass_at = reconciler.reconcile(resource, cached, self._clock())
        except Exception as error:
            if self._errors_in_a_row[key] == _ERRORS_BEFORE_EVENT:
                emit_event(self._api, resource, self._clock(), Reason.OPERATOR_ERROR, str(error), warning=True)
            raise
        if next_pass_at is not None:
            self._queue.add(key, next_pass_at - self._clock())

    def _track(self, key: ResourceKey, uid: str) -> None:
        self._untrack(key)
        self._tracked[key] = _Tracked(uid, self._election.term, _RECONCILERS[key.kind](self._context, key.namespace))
        self._keys_by_uid[uid] = key

    def _untrack(self, key: ResourceKey) -> None:
        if tracked := self._tracked.pop(key, None):
            self._keys_by_uid.pop(tracked.uid, None)

    def _retry_later(self, key: ResourceKey, error: Exception) -> None:
        doublings = min(self._errors_in_a_row[key], 10)
        self._errors_in_a_row[key] += 1
        self._queue.add(key, min(_FIRST_BACKOFF_SECONDS * 2**doublings, _LONGEST_BACKOFF_SECONDS))
        if isinstance(error, ApiError) and error.status == 409:
            return  # somebody else wrote first, and the next pass starts from that
        metrics.ERRORS.labels(key.kind).inc()
        subject = f"{key.kind} {key.namespace}/{key.name}"
        log.error("%s will be tried again: %s", subject, error, exc_info=not isinstance(error, ApiError))
