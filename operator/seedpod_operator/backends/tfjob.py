"""Kubeflow's TFJob."""

import copy

from seedpod_operator.backends.base import Backend
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.kinds import Kind
from seedpod_operator.kube.objects import Object

TFJOB = Kind("kubeflow.org/v1", "TFJob", "tfjobs")
REPLICA_LABEL = "seedpod.dev/replica"  # chief or worker. Kubeflow's own labels differ between its releases.


def _as_replica(pod: Object, replica: str) -> Object:
    pod = copy.deepcopy(pod)
    pod["metadata"]["labels"][REPLICA_LABEL] = replica
    pod["spec"].pop("restartPolicy", None)  # the replica has it, and Kubeflow warns of one in the pod too
    return pod


class TfJobBackend(Backend):
    """One Chief replica and the rest Workers. Kubeflow gives the pods their Services and their TF_CONFIG."""

    name = "tfjob"
    kind = TFJOB
    controller = "Kubeflow's training operator"
    preference = -100  # Kubeflow Trainer 2 has no TFJob, and Kueue has deprecated its support
    success_condition = "Succeeded"
    spec_fields = ("runPolicy",)
    no_pods_advice = "Check that its controller runs. For a TFJob that is Kubeflow's; or set pods.backend: job."

    def manifest(self, templates: Templates, name: str, pod: Object, count: int, service: str | None) -> Object:
        chief = _as_replica(pod, "chief")
        worker = _as_replica(pod, "worker")
        return templates.render(self.name, count=count, chief=chief, worker=worker)

    def is_held(self, workload: Object) -> bool:
        return bool(workload.get("spec", {}).get("runPolicy", {}).get("suspend"))

    def is_worker(self, pod: Object) -> bool:
        return pod["metadata"].get("labels", {}).get(REPLICA_LABEL, "chief") != "chief"


BACKEND = TfJobBackend()
