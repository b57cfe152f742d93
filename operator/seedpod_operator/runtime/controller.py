"""The operator's threads: watches that only wake it up, and passes that read the truth afresh."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Protocol, get_args

from seedpod_operator.builders import names
from seedpod_operator.builders.settings import Settings
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.api import (
    DEPLOYMENT,
    JOB,
    KINDS,
    NETWORK_POLICY,
    POD,
    RENDER,
    SERVICE,
    STUDY,
    TFJOB,
    Api,
    ApiError,
    Object,
)
from seedpod_operator.reconcilers.context import Cluster
from seedpod_operator.reconcilers.render import RenderReconciler
from seedpod_operator.reconcilers.study import StudyReconciler
from seedpod_operator.runtime import metrics
from seedpod_operator.runtime.informer import Mirror
from seedpod_operator.runtime.work_queue import Key, WorkQueue
from seedpod_operator.status.events import emit
from seedpod_operator.status.models import Phase, RunCounts
from seedpod_operator.workloads.children import Snapshot

log = logging.getLogger("seedpod")

_LONGEST_PAUSE_SECONDS = 30
_STUCK_SECONDS = 600


class Reconciler(Protocol):
    def reconcile(self, item: Object, snapshot: Snapshot, now: float, /) -> float | None: ...


_RECONCILERS: dict[str, Callable[[Cluster, str], Reconciler]] = {"Study": StudyReconciler, "Render": RenderReconciler}


class Controller:
    def __init__(self, api: Api, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        self._api, self._settings, self._clock = api, settings, clock
        self._queue = WorkQueue()
        self._uids: dict[Key, str] = {}
        self._keys: dict[str, Key] = {}
        self._reconcilers: dict[Key, Reconciler] = {}
        self._errors: Counter[Key] = Counter()
        self._owners = {kind: Mirror(api, kind, settings, self._owner_changed) for kind in (STUDY, RENDER)}
        child_kinds = (JOB, TFJOB, POD, SERVICE, DEPLOYMENT, NETWORK_POLICY)
        self._children = {kind: Mirror(api, kind, settings, self._child_changed, names.OWNER) for kind in child_kinds}
        self._mirrors = [*self._owners.values(), *self._children.values()]
        self._cluster = Cluster(
            api,
            settings,
            Templates(settings.templates),
            has_tfjobs=lambda: self._children[TFJOB].served,
            studies=self._owners[STUDY].everything,
        )

    def start(self) -> None:
        self._api.on_request = lambda method: metrics.REQUESTS.labels(method).inc()
        for mirror in self._mirrors:
            threading.Thread(target=mirror.follow, args=(mirror.kind == TFJOB,), daemon=True).start()
        for _ in range(self._settings.threads):
            threading.Thread(target=self._work, daemon=True).start()
        metrics.QUEUE_DEPTH.set_function(self._queue.depth)
        metrics.SYNC_AGE.set_function(lambda: time.monotonic() - min(each.heard_at for each in self._mirrors))
        for phase in get_args(Phase):
            metrics.STUDIES.labels(phase).set_function(partial(self._studies_in, phase))
        for state in RunCounts.model_fields.keys() - {"total"}:
            metrics.RUNS.labels(state).set_function(partial(self._runs_in, state))

    def is_ready(self) -> bool:
        return all(mirror.listed.is_set() for mirror in self._mirrors)

    def ailment(self) -> str | None:
        """Why the operator should be restarted, if it should."""
        for mirror in self._mirrors:
            if (silence := time.monotonic() - mirror.heard_at) > self._settings.unhealthy_seconds:
                return f"Nothing has been heard of {mirror.kind.plural} for {silence:.0f} s."
        return "A pass is stuck." if self._queue.longest_taken() > _STUCK_SECONDS else None

    def _studies(self) -> list[StudyReconciler]:
        return [each for each in list(self._reconcilers.values()) if isinstance(each, StudyReconciler)]

    def _studies_in(self, phase: str) -> int:
        return sum(study.status.phase == phase for study in self._studies())

    def _runs_in(self, state: str) -> int:
        return sum(getattr(study.status.counts, state) for study in self._studies())

    def _owner_changed(self, item: Object) -> None:
        self._queue.add(Key(item["kind"], item["metadata"]["namespace"], item["metadata"]["name"]))

    def _child_changed(self, item: Object) -> None:
        """An owner that is not known yet has its first pass still ahead of it."""
        if key := self._keys.get(item["metadata"].get("labels", {}).get(names.OWNER, "")):
            self._queue.add(key)

    def _work(self) -> None:
        for mirror in self._mirrors:
            mirror.listed.wait()
        while True:
            key = self._queue.take()
            try:
                with metrics.RECONCILES.labels(key.kind).time():
                    self._reconcile(key)
                del self._errors[key]
            except Exception as error:  # one resource's trouble must not hold up the others
                self._retry(key, error)
            finally:
                self._queue.done(key)

    def _snapshot(self, uid: str, namespace: str) -> Snapshot:
        """Anybody can copy a label, so what is in another namespace is no child."""
        items = [item for mirror in self._children.values() for item in mirror.owned_by(uid)]
        departed = self._children[POD].departed(uid)
        return Snapshot(
            *([item for item in each if item["metadata"]["namespace"] == namespace] for each in (items, departed))
        )

    def _reconcile(self, key: Key) -> None:
        uid = self._uids.get(key)
        snapshot = self._snapshot(uid, key.namespace) if uid else Snapshot()
        item = self._api.get(KINDS[key.kind], key.namespace, key.name)
        if item is None or "deletionTimestamp" in item["metadata"]:
            self._forget(key)  # the garbage collector takes the children, by their owner references
        elif item["metadata"]["uid"] != uid:
            self._forget(key)
            self._uids[key], self._keys[item["metadata"]["uid"]] = item["metadata"]["uid"], key
            self._reconcilers[key] = _RECONCILERS[key.kind](self._cluster, key.namespace)
            self._reconcile(key)
        else:
            self._pass(key, item, snapshot)

    def _pass(self, key: Key, item: Object, snapshot: Snapshot) -> None:
        try:
            again_at = self._reconcilers[key].reconcile(item, snapshot, self._clock())
        except Exception as error:
            if self._errors[key] == 5:  # by now it is no passing trouble, and the user should hear of it
                emit(self._api, item, self._clock(), names.Reason.OPERATOR_ERROR, str(error), warning=True)
            raise
        if again_at is not None:
            self._queue.add(key, again_at - self._clock())

    def _forget(self, key: Key) -> None:
        self._keys.pop(self._uids.pop(key, ""), None)
        self._reconcilers.pop(key, None)

    def _retry(self, key: Key, error: Exception) -> None:
        self._errors[key] += 1
        self._queue.add(key, min(0.1 * 2 ** min(self._errors[key] - 1, 10), _LONGEST_PAUSE_SECONDS))
        if isinstance(error, ApiError) and error.status == 409:
            return  # somebody else wrote first, and the next pass starts from that
        metrics.ERRORS.labels(key.kind).inc()
        subject = f"{key.kind} {key.namespace}/{key.name}"
        log.error("%s will be tried again: %s", subject, error, exc_info=not isinstance(error, ApiError))
