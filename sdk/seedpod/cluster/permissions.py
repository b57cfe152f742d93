"""What a user of the client must be allowed to do in a namespace."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from seedpod.cluster.connection import Connection


class Permission(NamedTuple):
    """An RBAC rule, and what the client needs it for. Without an essential one, studies cannot be run."""

    group: str
    resource: str
    verbs: list[str]
    purpose: str
    is_essential: bool = False


_STUDY_VERBS = ["get", "list", "create", "update", "patch", "delete"]
PERMISSIONS = (
    Permission("seedpod.dev", "studies", _STUDY_VERBS, "studies", is_essential=True),
    Permission("", "pods", ["get", "list"], "status and logs", is_essential=True),
    Permission("", "pods/log", ["get"], "status and logs", is_essential=True),
    Permission("seedpod.dev", "renders", ["get", "create", "delete"], "render --cluster"),
    Permission("", "pods", ["create", "delete"], "pvc:// and doctor"),
    Permission("", "pods/portforward", ["get", "create"], "pvc:// and tensorboard"),  # Kubernetes 1.35 needs both
    Permission("", "persistentvolumeclaims", ["get"], "pvc://"),
)


def missing_permissions(connection: Connection) -> list[Permission]:
    """The permissions that this user lacks, each with only the verbs that are refused."""

    def refused_part(permission: Permission) -> Permission:
        refused = [verb for verb in permission.verbs if not _is_allowed(connection, permission, verb)]
        return permission._replace(verbs=refused)

    with ThreadPoolExecutor(len(PERMISSIONS)) as pool:
        return [permission for permission in pool.map(refused_part, PERMISSIONS) if permission.verbs]


def _is_allowed(connection: Connection, permission: Permission, verb: str) -> bool:
    resource, _, subresource = permission.resource.partition("/")
    action = {"group": permission.group, "resource": resource, "subresource": subresource, "verb": verb}
    review = {"spec": {"resourceAttributes": action | {"namespace": connection.namespace}}}
    answer = connection.api.request("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review)
    return bool(answer["status"]["allowed"])
