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

    def child_builder(self, resource: Object, pods: PodsSpec, began_with: str | None = None) -> ChildBuilder:
        """The builder of a Study's or a Render's children, with the backend that it or the administrator chose.

        Where neither chose, a study keeps the backend that it `began_with` for as long as the cluster serves that.
        """
        choice: str = pods.backend or self.settings.backend
        if choice == "auto" and began_with and self.is_served(BACKENDS[began_with].kind):
            choice = began_with
        backend = preferred_backend(self.is_served) if choice == "auto" else BACKENDS[choice]
        return ChildBuilder(Owner(resource), pods, self.settings, self.templates, backend)
