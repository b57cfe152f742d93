"""Kubernetes' own Indexed Job, which every cluster has."""

import copy
import json

from seedpod_operator.backends.base import Backend
from seedpod_operator.builders import names
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.kinds import Kind
from seedpod_operator.kube.objects import Object

JOB = Kind("batch/v1", "Job", "jobs")
INDEX_ANNOTATION = "batch.kubernetes.io/job-completion-index"


def with_tf_config(pod: Object, hosts: list[str], service: str | None) -> Object:
    """A copy of an Indexed Job's pod template, in which the pod of each index is the TensorFlow worker at that host.

    One template serves all pods, so all are workers. TensorFlow then takes worker 0 as the chief.
    """
    addresses = json.dumps([f"{host}.{service}:{names.COLLECTIVE_PORT}" for host in hosts])
    # The kubelet replaces $(SEEDPOD_INDEX), so this is JSON only inside the pod.
    tf_config = '{"cluster": {"worker": ' + addresses + '}, "task": {"type": "worker", "index": $(SEEDPOD_INDEX)}}'
    index_source = {"fieldRef": {"fieldPath": f"metadata.annotations['{INDEX_ANNOTATION}']"}}

    pod = copy.deepcopy(pod)
    pod["spec"]["subdomain"] = service
    trainer = next(container for container in pod["spec"]["containers"] if container["name"] == names.CONTAINER)
    variables = trainer.setdefault("env", [])
    variables.append({"name": "SEEDPOD_INDEX", "valueFrom": index_source})
    variables.append({"name": "TF_CONFIG", "value": tf_config})
    return pod


def is_indexed_worker(pod: Object) -> bool:
    """Whether this is an Indexed Job's pod other than the first."""
    return pod["metadata"].get("annotations", {}).get(INDEX_ANNOTATION, "0") != "0"


class JobBackend(Backend):
    """The pod of index 0 is the chief. The operator gives the pods their Service and their TF_CONFIG."""

    name = "job"
    kind = JOB
    controller = "Kubernetes' Job controller"
    preference = 0
    success_condition = "Complete"
    is_built_in = True
    needs_service = True
    spec_fields = ("suspend",)
    pod_annotations = (INDEX_ANNOTATION,)

    def manifest(self, templates: Templates, name: str, pod: Object, count: int, service: str | None) -> Object:
        if count > 1:
            hosts = [f"{name}-{index}" for index in range(count)]
            pod = with_tf_config(pod, hosts, service)
        return templates.render(self.name, pod=pod, count=count)

    def is_held(self, workload: Object) -> bool:
        return bool(workload.get("spec", {}).get("suspend"))

    def is_worker(self, pod: Object) -> bool:
        return is_indexed_worker(pod)


BACKEND = JobBackend()
