"""Kubernetes events: those the operator writes about a Study, and those it reads about pods."""

import logging
from dataclasses import dataclass, field

from seedpod_operator.builders import names
from seedpod_operator.kube.api import EVENT, Api, ApiError, Object
from seedpod_operator.workloads.workload import timestamp_of

log = logging.getLogger("seedpod")

_FRESH_SECONDS = 4


def emit(
    api: Api, owner: Object, now: float, reason: str, message: str, warning: bool = False, about: str = ""
) -> None:
    """Record an event. Its name comes from its content, so a repeated pass or a second operator adds no copy."""
    metadata = owner["metadata"]
    log.info("%s %s/%s: %s: %r", owner["kind"], metadata["namespace"], metadata["name"], reason, message)
    name = names.child_name(metadata["name"], metadata["uid"], reason, message, about, metadata["generation"])
    involved = {key: owner[key] for key in ("apiVersion", "kind")}
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": name, "namespace": metadata["namespace"]},
        "involvedObject": involved | {key: metadata[key] for key in ("name", "namespace", "uid")},
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": message[:1000],
        "source": {"component": "seedpod-operator"},
        "firstTimestamp": timestamp_of(now),
        "lastTimestamp": timestamp_of(now),
        "count": 1,
    }
    try:
        api.create(event)
    except ApiError as error:
        if error.status != 409:  # an event is never worth failing a pass for
            log.warning("An event was not recorded: %s", error)


@dataclass
class RecentWarnings:
    """The warnings in one namespace. The API server scans all events for each query, so one serves every pod."""

    api: Api
    namespace: str
    _read_at: float = 0.0
    _by_uid: dict[str, list[Object]] = field(default_factory=dict)

    def about(self, item: Object, now: float) -> list[Object]:
        if now > self._read_at + _FRESH_SECONDS:
            by_uid: dict[str, list[Object]] = {}
            for page in self.api.pages(EVENT, self.namespace, fields="type=Warning"):
                for event in page["items"]:
                    kept = {key: event.get(key) or "" for key in ("reason", "message", "lastTimestamp")}
                    by_uid.setdefault(event["involvedObject"].get("uid", ""), []).append(kept)
            self._read_at, self._by_uid = now, by_uid
        return self._by_uid.get(item["metadata"]["uid"], [])


def all_about(api: Api, item: Object) -> list[Object]:
    metadata = item["metadata"]
    return api.list(EVENT, metadata["namespace"], fields=f"involvedObject.uid={metadata['uid']}")
