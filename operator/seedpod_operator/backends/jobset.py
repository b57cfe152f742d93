"""The Kubernetes project's JobSet."""

from seedpod_operator.backends.base import Backend
from seedpod_operator.backends.job import INDEX_ANNOTATION, JOB, is_indexed_worker, with_tf_config
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.kinds import Kind
from seedpod_operator.kube.objects import Object

JOBSET = Kind("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets")
NAME_LABEL = "jobset.sigs.k8s.io/jobset-name"
UID_LABEL = "jobset.sigs.k8s.io/jobset-uid"
_REPLICATED_JOB = "run"


def _job_name(jobset_name: str) -> str:
    """What the controller calls the JobSet's only Job."""
    return f"{jobset_name}-{_REPLICATED_JOB}-0"


class JobSetBackend(Backend):
    """One Indexed Job, whose pods are as those of the `job` backend."""

    name = "jobset"
    kind = JOBSET
    controller = "the JobSet controller"
    preference = 100
    success_condition = "Completed"
    needs_service = True
    longest_name = 63 - len(f"{_job_name('')}-255-abcde")  # the webhook holds a pod's whole name to 63 characters
    spec_fields = ("suspend",)
    pod_annotations = (INDEX_ANNOTATION,)
    no_pods_advice = "Check that the JobSet controller runs, or set pods.backend: job."

    def manifest(self, templates: Templates, name: str, pod: Object, count: int, service: str | None) -> Object:
        if count > 1:
            hosts = [f"{_job_name(name)}-{index}" for index in range(count)]
            pod = with_tf_config(pod, hosts, service)
        return templates.render(self.name, pod=pod, count=count, replicated_job=_REPLICATED_JOB)

    def is_held(self, workload: Object) -> bool:
        return bool(workload.get("spec", {}).get("suspend"))

    def is_worker(self, pod: Object) -> bool:
        return is_indexed_worker(pod)

    def owns(self, workload: Object, pod: Object) -> bool:
        own = workload["metadata"]
        labels = pod["metadata"]["labels"]
        if UID_LABEL in labels:
            return labels[UID_LABEL] == own["uid"]
        # Before version 0.10 the controller gave only the name.
        is_newer = pod["metadata"]["creationTimestamp"] >= own["creationTimestamp"]
        return labels.get(NAME_LABEL) == own["name"] and is_newer

    def pod_creators(self, workload: Object) -> list[Object]:
        return [workload, {"kind": JOB.name, "metadata": {"name": _job_name(workload["metadata"]["name"])}}]


BACKEND = JobSetBackend()
