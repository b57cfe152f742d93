"""The kinds of resource that seedpod uses, and their paths in the API. Kinds of workload are in `backends/`."""

from dataclasses import dataclass
from urllib.parse import quote


@dataclass(frozen=True)
class Kind:
    """A kind of namespaced resource."""

    api_version: str
    name: str
    plural: str

    @property
    def group_path(self) -> str:
        is_core_group = "/" not in self.api_version
        return f"/api/{self.api_version}" if is_core_group else f"/apis/{self.api_version}"

    def path(self, namespace: str | None, name: str | None = None) -> str:
        """The path of one object, or with no name, of the list. With no namespace, the list spans the cluster."""
        path = self.group_path
        if namespace:
            path += f"/namespaces/{quote(namespace, safe='')}"
        path += f"/{self.plural}"
        if name:
            path += f"/{quote(name, safe='')}"
        return path


STUDY = Kind("seedpod.dev/v1alpha1", "Study", "studies")
RENDER = Kind("seedpod.dev/v1alpha1", "Render", "renders")
POD = Kind("v1", "Pod", "pods")
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
EVENT = Kind("v1", "Event", "events")
SERVICE = Kind("v1", "Service", "services")
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
NETWORK_POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases")

KINDS = {
    kind.name: kind for kind in (STUDY, RENDER, POD, CONFIG_MAP, EVENT, SERVICE, DEPLOYMENT, NETWORK_POLICY, LEASE)
}
