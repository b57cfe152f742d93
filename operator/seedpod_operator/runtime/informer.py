"""A local cache of one kind of resource, kept current by a watch that recovers from anything."""

import logging
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from seedpod_operator.builders import names
from seedpod_operator.builders.settings import Settings
from seedpod_operator.kube.api import Api, ApiError
from seedpod_operator.kube.kinds import POD, Kind
from seedpod_operator.kube.objects import Object
from seedpod_operator.runtime import metrics
from seedpod_operator.workloads.trimming import trimmed

log = logging.getLogger("seedpod")

_KEEP_DELETED_SECONDS = 120
_FIRST_BACKOFF_SECONDS = 0.25
_LONGEST_BACKOFF_SECONDS = 10
_SHORTEST_WATCH_SECONDS = 0.5  # a proxy that ends every watch at once must not cause a busy loop


class _DeletedPod(NamedTuple):
    deleted_at: float
    last_state: Object


def owner_uid(item: Object) -> str:
    """The uid of the Study or Render that the object is a child of, or "" if it is no child."""
    return item["metadata"].get("labels", {}).get(names.OWNER, "")


class Informer:
    """Lists and watches one kind, as client-go's informers do.

    `on_change` is called with each object that appears, changes or goes, and with all of them at each new list.
    An `optional` kind may be missing from the cluster, or forbidden. Then `is_served` is false until that changes.
    """

    def __init__(
        self,
        api: Api,
        kind: Kind,
        settings: Settings,
        on_change: Callable[[Object], None],
        labels: str | None = None,
        optional: bool = False,
    ) -> None:
        self.kind = kind
        self.is_served = True
        self.has_listed = threading.Event()
        self.last_contact = time.monotonic()
        self._api = api
        self._settings = settings
        self._on_change = on_change
        self._labels = labels
        self._optional = optional
        self._lock = threading.Lock()
        self._by_owner: dict[str, dict[str, Object]] = {}  # by the owner's uid, then by the object's own
        self._deleted_pods: dict[str, _DeletedPod] = {}  # by uid, oldest first

    def owned_by(self, uid: str) -> list[Object]:
        with self._lock:
            return list(self._by_owner.get(uid, {}).values())

    def all_items(self) -> list[Object]:
        with self._lock:
            return [item for owned in self._by_owner.values() for item in owned.values()]

    def deleted_pods_of(self, uid: str) -> list[Object]:
        """The last state of an owner's pods that were deleted lately. Their termination messages are nowhere else."""
        with self._lock:
            return [pod.last_state for pod in self._deleted_pods.values() if owner_uid(pod.last_state) == uid]

    def run(self) -> None:
        """List, then watch, for ever."""
        backoff = _FIRST_BACKOFF_SECONDS
        while True:
            try:
                version = self._list()
                relist_at = time.monotonic() + self._settings.resync_seconds
                while time.monotonic() < relist_at:
                    version = self._watch(version)
                    backoff = _FIRST_BACKOFF_SECONDS
            except Exception as error:  # whatever broke, a new list mends it
                if self._optional and isinstance(error, ApiError) and error.status in (403, 404):
                    self._replace_all([], is_served=False)
                    time.sleep(self._settings.watch_seconds)
                    continue
                metrics.WATCH_ERRORS.labels(self.kind.name).inc()
                log.warning("The watch of %s broke, and starts again: %s", self.kind.plural, error)
                time.sleep(backoff)
                backoff = min(backoff * 2, _LONGEST_BACKOFF_SECONDS)

    def _list(self) -> str:
        """Fill the cache anew. Returns the resource version to watch from."""
        items = []
        for page in self._api.pages(self.kind, self._settings.namespace, self._labels):
            items += [trimmed(item) for item in page["items"]]
        self._replace_all(items, is_served=True)
        return page["metadata"]["resourceVersion"]

    def _replace_all(self, items: list[Object], is_served: bool) -> None:
        by_owner: dict[str, dict[str, Object]] = {}
        for item in items:
            by_owner.setdefault(owner_uid(item), {})[item["metadata"]["uid"]] = item
        with self._lock:
            before = self._by_owner
            self._by_owner = by_owner
        self.is_served = is_served
        self.last_contact = time.monotonic()
        self.has_listed.set()

        for item in items:
            self._on_change(item)
        for owner, owned in before.items():
            for uid, item in owned.items():
                if uid not in by_owner.get(owner, {}):
                    self._on_change(item)

    def _watch(self, version: str) -> str:
        """Apply changes until the API server ends the watch. Returns the resource version to go on from."""
        began = time.monotonic()
        settings = self._settings
        changes = self._api.watch(self.kind, settings.namespace, version, self._labels, settings.watch_seconds)
        for change, item in changes:
            version = item["metadata"]["resourceVersion"]
            self.last_contact = time.monotonic()
            if change != "BOOKMARK":
                self._apply(trimmed(item), deleted=change == "DELETED")
        self.last_contact = time.monotonic()
        time.sleep(max(0, began + _SHORTEST_WATCH_SECONDS - time.monotonic()))
        return version

    def _apply(self, item: Object, deleted: bool) -> None:
        uid = item["metadata"]["uid"]
        owner = owner_uid(item)
        now = time.monotonic()
        with self._lock:
            owned = self._by_owner.setdefault(owner, {})
            before = owned.pop(uid, None)
            if not deleted:
                owned[uid] = item
            elif self.kind == POD:
                self._deleted_pods[uid] = _DeletedPod(now, item)
            if not owned:
                del self._by_owner[owner]
            self._forget_pods_deleted_before(now - _KEEP_DELETED_SECONDS)
        if deleted or before != item:
            self._on_change(item)

    def _forget_pods_deleted_before(self, cutoff: float) -> None:
        while self._deleted_pods:
            oldest = next(iter(self._deleted_pods))
            if self._deleted_pods[oldest].deleted_at >= cutoff:
                return
            del self._deleted_pods[oldest]
