"""What a user of the client must be allowed to do in a namespace."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from seedpod.cluster.connection import Connection


class Need(NamedTuple):
    group: str
    resource: str
    verbs: str
    purpose: str
    is_essential: bool = False


NEEDS = (
    Need("seedpod.dev", "studies", "get list create update patch delete", "studies", is_essential=True),
    Need("", "pods", "get list", "status and logs", is_essential=True),
    Need("", "pods/log", "get", "status and logs", is_essential=True),
    Need("seedpod.dev", "renders", "get create delete", "render --cluster"),
    Need("", "pods", "create delete", "pvc:// and doctor"),
    Need("", "pods/portforward", "get create", "pvc:// and tensorboard"),  # from Kubernetes 1.35, both
    Need("", "persistentvolumeclaims", "get", "pvc://"),
)


def _is_allowed(connection: Connection, need: Need, verb: str) -> bool:
    resource, _, subresource = need.resource.partition("/")
    action = {"group": need.group, "resource": resource, "subresource": subresource, "verb": verb}
    review = {"spec": {"resourceAttributes": action | {"namespace": connection.namespace}}}
    answer = connection.api.request("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review)
    return bool(answer["status"]["allowed"])


def lacking(connection: Connection) -> list[Need]:
    """The needs that are not met, each with only the verbs that are refused."""

    def refused(need: Need) -> Need:
        return need._replace(verbs=" ".join(v for v in need.verbs.split() if not _is_allowed(connection, need, v)))

    with ThreadPoolExecutor(len(NEEDS)) as pool:
        return [need for need in pool.map(refused, NEEDS) if need.verbs]
