"""What every reconciler is given."""

from collections.abc import Callable
from dataclasses import dataclass

from seedpod_core.spec.pods import PodsSpec
from seedpod_operator.backends.registry import BACKENDS, preferred_backend
from seedpod_operator.builders.owner import Owner
from seedpod_operator.builders.settings import Settings
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.api import Api
from seedpod_operator.kube.kinds import Kind
from seedpod_operator.kube.objects import Object
from seedpod_operator.workloads.child_builder import ChildBuilder


@dataclass(frozen=True)
class ReconcilerContext:
    """The cluster and the operator's settings. The two functions answer from the cache, with no request."""

    api: Api
    settings: Settings
    templates: Templates
    is_served: Callable[[Kind], bool]
    """Whether the cluster has that kind of workload, and lets the operator see it."""
    all_studies: Callable[[], list[Object]]
    """The metadata and output of every Study."""

    def child_builder(self, resource: Object, pods: PodsSpec) -> ChildBuilder:
        """The builder of a Study's or a Render's children, with the backend that it or the administrator chose."""
        choice = pods.backend or self.settings.backend
        backend = preferred_backend(self.is_served) if choice == "auto" else BACKENDS[choice]
        return ChildBuilder(Owner(resource), pods, self.settings, self.templates, backend)
