"""Turns TFJobs into real pods, on a cluster that has no Kubeflow controller.

It follows Kubeflow's training-operator 1.9 for `restartPolicy: Never` and `cleanPodPolicy: None`:
a pod and a headless Service for each replica, TF_CONFIG only where there are several, a deleted pod started again, one
failed pod fails the job, the chief decides success, and a suspended job has no pods.
"""

import copy
import json
import time
from contextlib import suppress

from seedpod_operator.backends.tfjob import TFJOB
from seedpod_operator.kube.api import ApiError
from seedpod_operator.kube.kinds import POD
from seedpod_operator.kube.objects import condition, format_timestamp
from tests.e2e.stand_ins import owned_by, owner_reference, set_condition, warn

JOB_NAME = "training.kubeflow.org/job-name"


def children(job):
    """The pod and the Service of each replica."""
    name, namespace = job["metadata"]["name"], job["metadata"]["namespace"]
    specs = {kind.lower(): spec for kind, spec in job["spec"]["tfReplicaSpecs"].items()}
    replicas = [(kind, index) for kind, spec in specs.items() for index in range(spec["replicas"])]
    cluster = {}
    for kind, index in replicas:
        cluster.setdefault(kind, []).append(f"{name}-{kind}-{index}.{namespace}.svc:2222")
    for kind, index in replicas:
        pod = copy.deepcopy(specs[kind]["template"])
        pod["spec"]["restartPolicy"] = specs[kind]["restartPolicy"]
        labels = {JOB_NAME: name, "training.kubeflow.org/replica-type": kind}
        labels["training.kubeflow.org/replica-index"] = str(index)
        metadata = {"name": f"{name}-{kind}-{index}", "namespace": namespace}
        metadata["ownerReferences"] = [owner_reference(job)]
        pod["metadata"] |= metadata | {"labels": pod["metadata"]["labels"] | labels}
        (trainer,) = [container for container in pod["spec"]["containers"] if container["name"] == "tensorflow"]
        (port,) = [port["containerPort"] for port in trainer["ports"] if port["name"] == "tfjob-port"]
        if len(replicas) > 1:
            config = {"cluster": cluster, "task": {"type": kind, "index": index}, "environment": "cloud"}
            trainer["env"].append({"name": "TF_CONFIG", "value": json.dumps(config)})
        service = {"clusterIP": "None", "selector": labels, "ports": [{"name": "tfjob-port", "port": port}]}
        yield {"kind": "Pod", **pod}, {"kind": "Service", "metadata": metadata, "spec": service}


def mark(api, job, name, holds=True):
    earlier = job.get("status", {}).get("startTime") if holds else None  # resuming starts the clock anew
    start = earlier or format_timestamp(time.time())
    set_condition(api, TFJOB, job, name, holds, startTime=start, replicaStatuses={})


def reconcile(api, job, pods):
    phases = {pod["metadata"]["name"]: pod["status"]["phase"] for pod in pods}
    if job["spec"]["runPolicy"].get("suspend"):
        for name in phases:
            api.delete(POD, job["metadata"]["namespace"], name)
        return mark(api, job, "Suspended")
    if condition(job, "Suspended"):
        return mark(api, job, "Suspended", holds=False)
    if phases.get(f"{job['metadata']['name']}-chief-0") == "Succeeded":
        return mark(api, job, "Succeeded")
    if "Failed" in phases.values():
        return mark(api, job, "Failed")
    for pod, service in children(job):
        if pod["metadata"]["name"] not in phases:
            with suppress(ApiError):
                api.create(service)
            try:
                api.create(pod)
            except ApiError as error:
                if error.status != 409:
                    warn(api, job, "FailedCreatePod", f"Error creating: {error}")
    mark(api, job, "Created")


def reconcile_all(api, namespace):
    jobs = api.list(TFJOB, namespace)
    pods = api.list(POD, namespace, JOB_NAME) if jobs else []
    for job in jobs:
        if not (condition(job, "Succeeded") or condition(job, "Failed") or "deletionTimestamp" in job["metadata"]):
            with suppress(ApiError):
                reconcile(api, job, owned_by(job, pods))
