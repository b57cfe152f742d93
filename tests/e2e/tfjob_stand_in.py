"""Turns TFJobs into real pods, on a cluster that has no Kubeflow controller.

It follows Kubeflow's training-operator 1.9 for `restartPolicy: Never` and `cleanPodPolicy: None`:
a pod and a headless Service for each replica, TF_CONFIG only where there are several, a deleted pod started again, one
failed pod fails the job, and the chief decides success.
"""

import copy
import json
import os
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from seedpod_operator.backends.tfjob import TFJOB
from seedpod_operator.kube.api import ApiError
from seedpod_operator.kube.kinds import POD
from seedpod_operator.kube.objects import condition, format_timestamp

CRD = "crd/tfjobs.kubeflow.org"
STAND_IN_LABEL = "seedpod-e2e=stand-in"
JOB_NAME = "training.kubeflow.org/job-name"


def install_crd(cluster):
    """Install Kubeflow's real CRD if the cluster lacks it. Returns whether the stand-in is needed."""
    if cluster.kubectl("get", CRD, check=False).returncode:
        path = os.environ.get("SEEDPOD_TFJOB_CRD")
        if not path:
            fail_or_skip = pytest.fail if os.environ.get("CI") else pytest.skip
            fail_or_skip("set SEEDPOD_TFJOB_CRD to the path of Kubeflow's TFJob CRD")
        cluster.kubectl("apply", "--server-side", "-f", path)
        cluster.kubectl("label", CRD, STAND_IN_LABEL)
        cluster.kubectl("wait", "--for=condition=Established", CRD)
    return bool(cluster.kubectl("get", "crd", "-l", STAND_IN_LABEL, "-o", "name").stdout)


def children(job):
    """The pod and the Service of each replica."""
    name, namespace = job["metadata"]["name"], job["metadata"]["namespace"]
    specs = {kind.lower(): spec for kind, spec in job["spec"]["tfReplicaSpecs"].items()}
    replicas = [(kind, index) for kind, spec in specs.items() for index in range(spec["replicas"])]
    cluster = {}
    for kind, index in replicas:
        cluster.setdefault(kind, []).append(f"{name}-{kind}-{index}.{namespace}.svc:2222")
    owner = {"apiVersion": job["apiVersion"], "kind": "TFJob", "name": name, "uid": job["metadata"]["uid"]}
    for kind, index in replicas:
        pod = copy.deepcopy(specs[kind]["template"])
        labels = {JOB_NAME: name, "training.kubeflow.org/replica-type": kind}
        labels["training.kubeflow.org/replica-index"] = str(index)
        metadata = {"name": f"{name}-{kind}-{index}", "namespace": namespace}
        metadata["ownerReferences"] = [owner | {"controller": True}]
        pod["metadata"] |= metadata | {"labels": pod["metadata"]["labels"] | labels}
        (trainer,) = [container for container in pod["spec"]["containers"] if container["name"] == "tensorflow"]
        (port,) = [port["containerPort"] for port in trainer["ports"] if port["name"] == "tfjob-port"]
        if len(replicas) > 1:
            config = {"cluster": cluster, "task": {"type": kind, "index": index}, "environment": "cloud"}
            trainer["env"].append({"name": "TF_CONFIG", "value": json.dumps(config)})
        service = {"clusterIP": "None", "selector": labels, "ports": [{"name": "tfjob-port", "port": port}]}
        yield {"kind": "Pod", **pod}, {"kind": "Service", "metadata": metadata, "spec": service}


def set_condition(api, job, kind):
    now = format_timestamp(time.time())
    status = {"startTime": now, "replicaStatuses": {}, **job.get("status", {})}
    status["conditions"] = [*status.get("conditions", []), {"type": kind, "status": "True", "lastTransitionTime": now}]
    path = TFJOB.path(job["metadata"]["namespace"], job["metadata"]["name"])
    api.request("PUT", f"{path}/status", {**job, "status": status})


def report_refused_pod(api, job, error):
    metadata = job["metadata"]
    involved = {"kind": "TFJob"} | {key: metadata[key] for key in ("name", "namespace", "uid")}
    event = {"kind": "Event", "involvedObject": involved, "type": "Warning", "reason": "FailedCreatePod"}
    event["metadata"] = {"name": f"{metadata['name']}.refused", "namespace": metadata["namespace"]}
    api.create(event | {"message": f"Error creating: {error}"})


def reconcile(api, job, pods):
    phases = {pod["metadata"]["name"]: pod["status"]["phase"] for pod in pods}
    if phases.get(f"{job['metadata']['name']}-chief-0") == "Succeeded":
        return set_condition(api, job, "Succeeded")
    if "Failed" in phases.values():
        return set_condition(api, job, "Failed")
    for pod, service in children(job):
        if pod["metadata"]["name"] not in phases:
            with suppress(ApiError):
                api.create(service)
            try:
                api.create(pod)
            except ApiError as error:
                if error.status != 409:
                    report_refused_pod(api, job, error)
    if not condition(job, "Created"):
        set_condition(api, job, "Created")


def reconcile_all(api, namespace):
    jobs = api.list(TFJOB, namespace)
    pods = api.list(POD, namespace, JOB_NAME) if jobs else []
    for job in jobs:
        if not (condition(job, "Succeeded") or condition(job, "Failed") or "deletionTimestamp" in job["metadata"]):
            own = [pod for pod in pods if pod["metadata"]["ownerReferences"][0]["uid"] == job["metadata"]["uid"]]
            with suppress(ApiError):
                reconcile(api, job, own)


@contextmanager
def tfjobs_served(cluster, namespace):
    """While this lasts, TFJobs in `namespace` get pods: from Kubeflow if it is there, else from the stand-in."""
    stop = threading.Event()

    def serve():
        while not stop.wait(0.5):
            with suppress(ApiError):
                reconcile_all(cluster.api, namespace)

    if install_crd(cluster):
        threading.Thread(target=serve, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
