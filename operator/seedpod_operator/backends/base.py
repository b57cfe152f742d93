"""The two kinds of workload, behind one interface."""

import copy
import json
from typing import Protocol

from seedpod_operator.builders import names
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.api import JOB, TFJOB, Kind, Object


class Backend(Protocol):
    kind: Kind
    needs_service: bool
    """Whether several pods need a headless Service from the operator to find each other."""

    def manifest(self, templates: Templates, name: str, pod: Object, count: int, service: str | None) -> Object:
        """A workload of `count` copies of the pod template `pod`, which get TF_CONFIG if there are several."""

    def is_held(self, workload: Object) -> bool:
        """Whether a queueing system such as Kueue keeps it suspended."""


class IndexedJob:
    kind = JOB
    needs_service = True

    def manifest(self, templates: Templates, name: str, pod: Object, count: int, service: str | None) -> Object:
        if count > 1:
            pod = copy.deepcopy(pod)
            pod["spec"]["subdomain"] = service
            trainer = next(each for each in pod["spec"]["containers"] if each["name"] == names.CONTAINER)
            trainer.setdefault("env", []).extend(self._cluster(name, count, service))
        return templates.render("job", pod=pod, count=count)

    @staticmethod
    def _cluster(name: str, count: int, service: str | None) -> list[Object]:
        """One template serves all pods, so all are workers. TensorFlow then takes worker 0 as the chief."""
        hosts = json.dumps([f"{name}-{index}.{service}:{names.COLLECTIVE_PORT}" for index in range(count)])
        config = '{"cluster": {"worker": ' + hosts + '}, "task": {"type": "worker", "index": $(SEEDPOD_INDEX)}}'
        index = {"fieldRef": {"fieldPath": f"metadata.annotations['{names.JOB_INDEX}']"}}
        return [{"name": "SEEDPOD_INDEX", "valueFrom": index}, {"name": "TF_CONFIG", "value": config}]

    def is_held(self, workload: Object) -> bool:
        return bool(workload.get("spec", {}).get("suspend"))


class TfJob:
    kind = TFJOB
    needs_service = False

    def manifest(self, templates: Templates, name: str, pod: Object, count: int, service: str | None) -> Object:
        replicas = {replica: copy.deepcopy(pod) for replica in ("chief", "worker")}
        for replica, template in replicas.items():
            template["metadata"]["labels"][names.REPLICA] = replica  # Kubeflow's own labels differ between releases
        return templates.render("tfjob", count=count, **replicas)

    def is_held(self, workload: Object) -> bool:
        return bool(workload.get("spec", {}).get("runPolicy", {}).get("suspend"))


BACKENDS: dict[str, Backend] = {"tfjob": TfJob(), "job": IndexedJob()}


def backend_of(workload: Object) -> Backend:
    return next(backend for backend in BACKENDS.values() if backend.kind.name == workload["kind"])
