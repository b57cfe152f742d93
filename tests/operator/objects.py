"""Kubernetes objects as the operator's cache holds them."""

import json
from itertools import count

from seedpod_operator.builders import names
from seedpod_operator.workloads.workload import Workload, timestamp_of

NOW = 1_800_000_000
_uids = count()


def metadata(age=0, **fields):
    return {"uid": f"uid-{next(_uids)}", "creationTimestamp": timestamp_of(NOW - age), "labels": {}, **fields}


def pod(state=None, index=0, age=0, deleted=None, **status):
    """`deleted` is how many seconds ago its grace period ran out."""
    fields = {"annotations": {names.JOB_INDEX: str(index)}}
    fields |= {} if deleted is None else {"deletionTimestamp": timestamp_of(NOW - deleted)}
    statuses = [{"name": names.CONTAINER, "state": state}] if state else []
    return {"kind": "Pod", "metadata": metadata(age, **fields), "status": {"containerStatuses": statuses, **status}}


RUNNING = {"running": {}}


def exited(code, ago=0, reason="Error", text="", **outcome):
    message = json.dumps(outcome) if outcome else text
    return {
        "terminated": {"exitCode": code, "reason": reason, "message": message, "finishedAt": timestamp_of(NOW - ago)}
    }


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def workload(*pods, departed=(), count=1, ending=None, age=0, kind="Job", spec=None):
    status = {"conditions": [{"type": ending, "status": "True"}] if ending else []}
    item = {"kind": kind, "metadata": metadata(age, name="w", annotations={names.COUNT: str(count)})}
    return Workload(item | {"spec": spec or {}, "status": status}, list(pods), list(departed))


def events(*pairs):
    return lambda _: [{"reason": reason, "message": message} for reason, message in pairs]
