"""An API server in memory, whose purpose is to fail at a chosen write. tests/e2e uses the real one."""

import copy
from itertools import count

from seedpod_operator.kube.api import ApiError
from seedpod_operator.kube.objects import format_timestamp


class Killed(BaseException):
    """The operator's process ends here."""


class FailingApi:
    def __init__(self):
        self.objects = {}
        self.logs = {}
        self.created = []
        self.now = 1_800_000_000
        self.writes = 0
        self.after_write = lambda: None
        self._versions = count(1)

    def put(self, body):
        """Store an object without counting a write."""
        body = copy.deepcopy(body)
        version = str(next(self._versions))
        defaults = {
            "uid": f"uid-{version}",
            "creationTimestamp": format_timestamp(self.now),
            "generation": 1,
            "labels": {},
        }
        body["metadata"] = defaults | body["metadata"] | {"resourceVersion": version}
        self.objects[body["kind"], body["metadata"]["name"]] = body
        return copy.deepcopy(body)

    def _wrote(self, answer):
        self.writes += 1
        self.after_write()
        return answer

    def get(self, kind, namespace, name):
        return copy.deepcopy(self.objects.get((kind.name, name)))

    def list(self, kind, namespace, labels=None, fields=None):
        items = [item for (each, _), item in self.objects.items() if each == kind.name]
        return copy.deepcopy([item for item in items if (labels or {}).items() <= item["metadata"]["labels"].items()])

    def pages(self, kind, namespace, fields=None):
        return [{"items": []}]

    def log(self, namespace, pod, container):
        return self.logs[pod].splitlines()

    def create(self, body, kind=None):
        if (body["kind"], body["metadata"]["name"]) in self.objects:
            raise ApiError(409, "it exists")
        self.created.append(body)
        return self._wrote(self.put(body))

    def replace(self, body, subresource=None):
        stored = self.objects[body["kind"], body["metadata"]["name"]]
        if stored["metadata"]["resourceVersion"] != body["metadata"]["resourceVersion"]:
            raise ApiError(409, "it has changed")
        return self._wrote(self.put({**body, "metadata": stored["metadata"]}))

    def delete(self, kind, namespace, name, uid=None):
        self.objects.pop(("Pod", name), None)
        return self._wrote(self.objects.pop((kind.name, name), None) is not None)
