"""A local copy of one kind of resource, kept current by a watch that recovers from anything."""

import logging
import threading
import time
from collections.abc import Callable

from seedpod_operator.builders import names
from seedpod_operator.builders.settings import Settings
from seedpod_operator.kube.api import Api, ApiError, Kind, Object
from seedpod_operator.runtime import metrics

log = logging.getLogger("seedpod")

_METADATA = ("name", "namespace", "uid", "generation", "labels", "creationTimestamp", "deletionTimestamp")
_POD_STATUS = ("phase", "reason", "message", "conditions", "containerStatuses", "initContainerStatuses")
_DEPARTED_SECONDS = 120


def _pick(mapping: Object, keys: tuple[str, ...]) -> Object:
    return {key: mapping[key] for key in keys if key in mapping}


def trimmed(item: Object) -> Object:
    """What the operator reads of an object. The rest would cost memory, and wake it for nothing."""
    metadata = item["metadata"]
    kept = {"kind": item["kind"], "metadata": _pick(metadata, _METADATA)}
    kept["metadata"]["ownerReferences"] = [_pick(owner, ("uid",)) for owner in metadata.get("ownerReferences", [])]
    annotations = metadata.get("annotations", {}).items()
    kept["metadata"]["annotations"] = {
        key: value for key, value in annotations if key.startswith("seedpod.dev/") or key == names.JOB_INDEX
    }
    if item["kind"] == "Pod":
        kept["status"] = _pick(item.get("status", {}), _POD_STATUS)
    elif item["kind"] in ("Job", "TFJob"):
        kept["spec"] = _pick(item.get("spec", {}), ("suspend", "runPolicy"))
        kept["status"] = _pick(item.get("status", {}), ("conditions", "startTime"))
    elif item["kind"] == "Study":
        kept["spec"] = _pick(item.get("spec", {}), ("output",))
    return kept


def _owner(item: Object) -> str:
    return item["metadata"].get("labels", {}).get(names.OWNER, "")


class Mirror:
    """`on_change` is called with each object that appears, changes or goes, and with all of them at each new list."""

    def __init__(
        self, api: Api, kind: Kind, settings: Settings, on_change: Callable[[Object], None], labels: str | None = None
    ) -> None:
        self.kind = kind
        self.served = True
        self.listed = threading.Event()
        self.heard_at = time.monotonic()
        self._api, self._settings, self._on_change, self._labels = api, settings, on_change, labels
        self._lock = threading.Lock()
        self._by_owner: dict[str, dict[str, Object]] = {}
        self._departed: dict[str, tuple[float, Object]] = {}

    def owned_by(self, uid: str) -> list[Object]:
        with self._lock:
            return list(self._by_owner.get(uid, {}).values())

    def everything(self) -> list[Object]:
        with self._lock:
            return [item for held in self._by_owner.values() for item in held.values()]

    def departed(self, uid: str) -> list[Object]:
        """The last state of pods deleted lately. A deleted pod's termination message is nowhere else."""
        with self._lock:
            return [item for _, item in self._departed.values() if _owner(item) == uid]

    def follow(self, optional: bool = False) -> None:
        """List, then watch, for ever. An `optional` kind may be missing from the cluster, or forbidden."""
        pause = 0.25
        while True:
            try:
                version = self._list()
                relist_at = time.monotonic() + self._settings.resync_seconds
                while time.monotonic() < relist_at:
                    version, pause = self._watch(version), 0.25
            except Exception as error:  # whatever broke, a new list mends it
                if optional and isinstance(error, ApiError) and error.status in (403, 404):
                    self._replace([], served=False)
                    time.sleep(self._settings.watch_seconds)
                    continue
                metrics.WATCH_ERRORS.labels(self.kind.name).inc()
                log.warning("The watch of %s broke, and starts again: %s", self.kind.plural, error)
                time.sleep(pause)
                pause = min(pause * 2, 10)

    def _list(self) -> str:
        items = []
        for page in self._api.pages(self.kind, self._settings.namespace, self._labels):
            items += [trimmed(item) for item in page["items"]]
        self._replace(items, served=True)
        return page["metadata"]["resourceVersion"]

    def _replace(self, items: list[Object], served: bool) -> None:
        by_owner: dict[str, dict[str, Object]] = {}
        for item in items:
            by_owner.setdefault(_owner(item), {})[item["metadata"]["uid"]] = item
        with self._lock:
            before, self._by_owner = self._by_owner, by_owner
        self.served, self.heard_at = served, time.monotonic()
        self.listed.set()
        gone = [
            item for owner, held in before.items() for uid, item in held.items() if uid not in by_owner.get(owner, {})
        ]
        for item in items + gone:
            self._on_change(item)

    def _watch(self, version: str) -> str:
        settings, began = self._settings, time.monotonic()
        for change, item in self._api.watch(
            self.kind, settings.namespace, version, self._labels, settings.watch_seconds
        ):
            version, self.heard_at = item["metadata"]["resourceVersion"], time.monotonic()
            if change != "BOOKMARK":
                self._apply(trimmed(item), deleted=change == "DELETED")
        self.heard_at = time.monotonic()
        time.sleep(max(0, began + 0.5 - time.monotonic()))  # a proxy that ends every watch at once must not spin us
        return version

    def _apply(self, item: Object, deleted: bool) -> None:
        uid, owner, now = item["metadata"]["uid"], _owner(item), time.monotonic()
        with self._lock:
            held = self._by_owner.setdefault(owner, {})
            before = held.pop(uid, None)
            if not deleted:
                held[uid] = item
            elif item["kind"] == "Pod":
                self._departed[uid] = (now, item)
            if not held:
                del self._by_owner[owner]
            while self._departed and next(iter(self._departed.values()))[0] < now - _DEPARTED_SECONDS:
                del self._departed[next(iter(self._departed))]
        if deleted or before != item:
            self._on_change(item)
