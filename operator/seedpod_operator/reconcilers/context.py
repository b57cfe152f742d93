"""What every reconciler is given."""

from collections.abc import Callable
from dataclasses import dataclass

from seedpod_core.spec.pods import PodsSpec
from seedpod_operator.builders.settings import Settings
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.api import Api, Object
from seedpod_operator.workloads.child_builder import Blueprint


@dataclass(frozen=True)
class Cluster:
    api: Api
    settings: Settings
    templates: Templates
    has_tfjobs: Callable[[], bool]
    studies: Callable[[], list[Object]]
    """The metadata and output of every Study."""

    def blueprint(self, owner: Object, pods: PodsSpec) -> Blueprint:
        backend = pods.backend or self.settings.backend
        if backend == "auto":
            backend = "tfjob" if self.has_tfjobs() else "job"
        return Blueprint(owner, pods, self.settings, self.templates, backend)
