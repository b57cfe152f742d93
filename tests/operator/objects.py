"""Kubernetes objects as the operator's cache holds them."""

import json
from itertools import count

from seedpod_operator.backends.job import INDEX_ANNOTATION
from seedpod_operator.builders import names
from seedpod_operator.kube.objects import format_timestamp
from seedpod_operator.workloads.workload import Workload

NOW = 1_800_000_000
_uids = count()


def metadata(age=0, **fields):
    return {"uid": f"uid-{next(_uids)}", "creationTimestamp": format_timestamp(NOW - age), "labels": {}, **fields}


def pod(state=None, index=0, age=0, deleted=None, **status):
    """`deleted` is how many seconds ago its grace period ran out."""
    fields = {"annotations": {INDEX_ANNOTATION: str(index)}}
    if deleted is not None:
        fields["deletionTimestamp"] = format_timestamp(NOW - deleted)
    statuses = [{"name": names.CONTAINER, "state": state}] if state else []
    return {"kind": "Pod", "metadata": metadata(age, **fields), "status": {"containerStatuses": statuses, **status}}


RUNNING = {"running": {}}


def exited(code, ago=0, reason="Error", text="", **outcome):
    message = json.dumps(outcome) if outcome else text
    return {
        "terminated": {
            "exitCode": code,
            "reason": reason,
            "message": message,
            "finishedAt": format_timestamp(NOW - ago),
        }
    }


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def workload(*pods, deleted_pods=(), count=1, ending=None, age=0, kind="Job", spec=None):
    """`ending` is the type of the condition that its controller has set."""
    status = {"conditions": [{"type": ending, "status": "True"}] if ending else []}
    item = {"kind": kind, "metadata": metadata(age, name="w", annotations={names.POD_COUNT: str(count)})}
    return Workload(item | {"spec": spec or {}, "status": status}, list(pods), list(deleted_pods))


def events(*pairs):
    """An event lookup that gives these pairs of reason and message, whatever it is asked about."""
    return lambda _: [{"reason": reason, "message": message} for reason, message in pairs]


def variables(pod):
    """The environment variables of a pod's first container."""
    return {each["name"]: each.get("value") for each in pod["spec"]["containers"][0]["env"]}
