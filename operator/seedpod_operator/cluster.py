"""What every reconciler is given."""

from collections.abc import Callable
from dataclasses import dataclass

from seedpod_core.spec.pods import PodsSpec
from seedpod_operator.api import Api, Object
from seedpod_operator.blueprint import Blueprint
from seedpod_operator.settings import Settings
from seedpod_operator.templating import Templates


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
