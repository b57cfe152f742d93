"""What the operator needs to know about a kind of workload.

A workload is the Kubernetes object that runs the pods of one attempt. With several pods, one is the chief: it logs the
run's progress and reports its outcome. The others are workers.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

from seedpod_core.spec.backend_names import BackendName
from seedpod_operator.builders import names
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.kinds import Kind
from seedpod_operator.kube.objects import Object


class Backend(ABC):
    """One kind of workload. Its module holds one instance, named `BACKEND`."""

    name: ClassVar[BackendName]
    """The value of `pods.backend`, which is also the name of the module and of the template."""
    kind: ClassVar[Kind]
    controller: ClassVar[str]
    """What an administrator installs to have this kind, as it reads in a sentence."""
    preference: ClassVar[int]
    """Where nobody chose a backend, the highest among those that the cluster serves is used.

    A value above an existing backend's changes what `auto` means for users who upgrade. Below 0, it is never chosen.
    """
    success_condition: ClassVar[str]
    """The type of the condition that its controller sets when the pods have ended well."""
    failure_condition: ClassVar[str] = "Failed"
    is_built_in: ClassVar[bool] = False
    """Whether every cluster serves this kind. The operator goes on without a kind that is not built in."""
    needs_service: ClassVar[bool] = False
    """Whether several pods need a headless Service from the operator to find each other."""
    longest_name: ClassVar[int] = names.LONGEST_CHILD_NAME
    """The most characters in a workload's name, so that the names which its controller derives are legal."""
    spec_fields: ClassVar[tuple[str, ...]] = ()
    """The fields of a workload's spec that the methods below read. The operator's cache drops the rest."""
    pod_annotations: ClassVar[tuple[str, ...]] = ()
    """The same for annotations of its pods. Labels are always kept."""
    port_name: ClassVar[str] = "tfjob-port"
    """The name of the port on which pods reach each other. A TFJob needs this one, and other kinds take any."""
    no_pods_advice: ClassVar[str] = "Check that its controller runs."

    @abstractmethod
    def manifest(self, templates: Templates, name: str, pod: Object, count: int, service: str | None) -> Object:
        """A workload of `count` copies of the pod template `pod`, which get TF_CONFIG if there are several.

        `service` is the name of the headless Service that the pods' host names are under. It is None unless there are
        several pods and `needs_service` is set.

        The caller sets the workload's name and labels. An object between the workload and its pods must not carry
        those labels, or the operator would take it for a child of its own, and remove it.
        """

    @abstractmethod
    def is_held(self, workload: Object) -> bool:
        """Whether a queueing system such as Kueue keeps the workload suspended."""

    @abstractmethod
    def is_worker(self, pod: Object) -> bool:
        """Whether this kind has marked the pod as not the chief. It is asked about other kinds' pods too: say False."""

    def owns(self, workload: Object, pod: Object) -> bool:
        """Whether a pod that is labelled with the workload's name is its own, and not an earlier workload's.

        Only these two objects are at hand, with the pod's labels and its owners' uids. So if an object lies between
        them, override this to compare the workload's uid with a label in which the controller repeats it.
        """
        uid = workload["metadata"]["uid"]
        return any(owner["uid"] == uid for owner in pod["metadata"]["ownerReferences"])

    def pod_creators(self, workload: Object) -> list[Object]:
        """The objects whose events say why pods were not created. One that is not at hand needs only kind and name."""
        return [workload]
