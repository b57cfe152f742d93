"""The operator that serves a namespace, as its Deployment describes it."""

from dataclasses import dataclass

from seedpod.cluster.connection import Connection
from seedpod_operator.client import DEPLOYMENT, ApiError, Object, Settings, names

_NAME = "seedpod-operator"
_USUAL_NAMESPACE = "seedpod-system"


@dataclass(frozen=True)
class Installation:
    """An operator's Deployment, and the settings in its environment variables."""

    namespace: str
    name: str
    image: str
    settings: Settings
    is_ready: bool


def _installation_of(deployment: Object) -> Installation:
    metadata = deployment["metadata"]
    container = deployment["spec"]["template"]["spec"]["containers"][0]
    variables = {}
    for variable in container.get("env", []):
        field = variable.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
        variables[variable["name"]] = metadata["namespace"] if field == "metadata.namespace" else variable.get("value")
    is_ready = bool(deployment.get("status", {}).get("readyReplicas"))
    settings = Settings.from_environment(variables)
    return Installation(metadata["namespace"], metadata["name"], container["image"], settings, is_ready)


def _visible_deployments(connection: Connection, namespace: str | None) -> list[Object]:
    """The operators' Deployments that this user may see in a namespace, or with None, in the whole cluster."""
    try:
        if namespace is None:
            return connection.api.list(DEPLOYMENT, None, names.OPERATOR)
        deployment = connection.api.get(DEPLOYMENT, namespace, _NAME)
        return [deployment] if deployment else []
    except ApiError as error:
        if error.status != 403:
            raise
        return []


def find_operator(connection: Connection) -> Installation | None:
    """None if there is no operator for this namespace, or none that this user may see."""
    for namespace in (connection.namespace, _USUAL_NAMESPACE, None):  # most users may look only in the first two
        for deployment in _visible_deployments(connection, namespace):
            operator = _installation_of(deployment)
            if operator.settings.namespace in (None, connection.namespace):
                return operator
    return None
