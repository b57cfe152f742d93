"""What the stand-ins for controllers share: the kind's real CRD, a loop, conditions and events."""

import os
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from seedpod_operator.kube.api import ApiError
from seedpod_operator.kube.objects import condition, format_timestamp

STAND_IN_LABEL = "seedpod-e2e=stand-in"


def install_crd(cluster, kind):
    """Install the kind's real CRD if the cluster lacks it. Returns whether a stand-in is needed."""
    name = f"{kind.plural}.{kind.api_version.partition('/')[0]}"
    crd = f"crd/{name}"
    if cluster.kubectl("get", crd, check=False).returncode:
        variable = f"SEEDPOD_{kind.name.upper()}_CRD"
        if not os.environ.get(variable):
            fail_or_skip = pytest.fail if os.environ.get("CI") else pytest.skip
            fail_or_skip(f"set {variable} to the path of the {kind.name} CRD")
        cluster.kubectl("apply", "--server-side", "-f", os.environ[variable])
        cluster.kubectl("label", crd, STAND_IN_LABEL)
        cluster.kubectl("wait", "--for=condition=Established", crd)
    return name in cluster.kubectl("get", "crd", "-l", STAND_IN_LABEL, "-o", "name").stdout


@contextmanager
def served(cluster, namespace, kind, reconcile_all):
    """While this lasts, workloads of that kind get pods: from its controller if that is there, else from a stand-in."""
    stop = threading.Event()

    def serve():
        while not stop.wait(0.5):
            with suppress(ApiError):
                reconcile_all(cluster.api, namespace)

    if install_crd(cluster, kind):
        threading.Thread(target=serve, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def owner_reference(workload):
    reference = {key: workload[key] for key in ("apiVersion", "kind")}
    return reference | {key: workload["metadata"][key] for key in ("name", "uid")} | {"controller": True}


def owned_by(workload, items):
    return [item for item in items if item["metadata"]["ownerReferences"][0]["uid"] == workload["metadata"]["uid"]]


def set_condition(api, kind, workload, name, holds=True, **status):
    """Store the condition, with more fields of the status, if it has changed. One that never held stays absent."""
    if bool(condition(workload, name)) == holds:
        return
    changed = {"type": name, "status": str(holds), "reason": name, "message": ""}
    changed["lastTransitionTime"] = format_timestamp(time.time())
    status = workload.get("status", {}) | status
    status["conditions"] = [each for each in status.get("conditions", []) if each["type"] != name] + [changed]
    path = kind.path(workload["metadata"]["namespace"], workload["metadata"]["name"])
    api.request("PUT", f"{path}/status", workload | {"status": status})


def warn(api, workload, reason, message):
    metadata = workload["metadata"]
    involved = {"kind": workload["kind"]} | {key: metadata[key] for key in ("name", "namespace", "uid")}
    event = {"kind": "Event", "involvedObject": involved, "type": "Warning", "reason": reason, "message": message}
    event["metadata"] = {"name": f"{metadata['uid']}.{reason.lower()}", "namespace": metadata["namespace"]}
    with suppress(ApiError):  # it was reported before
        api.create(event)
