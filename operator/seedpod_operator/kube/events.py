"""Reading Kubernetes events, which are the only record of some of a pod's troubles."""

from collections.abc import Callable

from seedpod_operator.kube.api import Api
from seedpod_operator.kube.kinds import EVENT
from seedpod_operator.kube.objects import Object

EventLookup = Callable[[Object], list[Object]]
"""Gives the events about an object. It may cost a request, so it is called only when the answer matters."""

_CACHE_SECONDS = 4


def events_about(api: Api, item: Object) -> list[Object]:
    """All events about one object, straight from the API server."""
    metadata = item["metadata"]
    return api.list(EVENT, metadata["namespace"], fields=f"involvedObject.uid={metadata['uid']}")


class WarningCache:
    """The warning events of one namespace. The API server scans all events for each query, so one serves every pod."""

    def __init__(self, api: Api, namespace: str) -> None:
        self._api = api
        self._namespace = namespace
        self._read_at = 0.0
        self._by_subject: dict[str, list[Object]] = {}

    def about(self, item: Object, now: float) -> list[Object]:
        """An item without a uid stands for every object that has had its kind and name."""
        if now > self._read_at + _CACHE_SECONDS:
            self._by_subject = self._read()
            self._read_at = now
        metadata = item["metadata"]
        return self._by_subject.get(metadata.get("uid") or f"{item['kind']}/{metadata['name']}", [])

    def _read(self) -> dict[str, list[Object]]:
        by_subject: dict[str, list[Object]] = {}
        for page in self._api.pages(EVENT, self._namespace, fields="type=Warning"):
            for event in page["items"]:
                subject = event["involvedObject"]
                trimmed = {key: event.get(key) or "" for key in ("reason", "message", "lastTimestamp")}
                for key in (subject.get("uid", ""), f"{subject.get('kind')}/{subject.get('name')}"):
                    by_subject.setdefault(key, []).append(trimmed)
        return by_subject
