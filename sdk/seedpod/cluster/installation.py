"""The operator that serves a namespace, as its Deployment describes it."""

from dataclasses import dataclass

from seedpod.cluster.connection import Connection
from seedpod_operator.client import DEPLOYMENT, ApiError, Object, Settings, names

_NAME = "seedpod-operator"
_USUAL_NAMESPACE = "seedpod-system"


@dataclass(frozen=True)
class Installation:
    namespace: str
    name: str
    image: str
    settings: Settings
    is_ready: bool


def _described(deployment: Object) -> Installation:
    metadata, container = deployment["metadata"], deployment["spec"]["template"]["spec"]["containers"][0]
    variables = {}
    for variable in container.get("env", []):
        field = variable.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
        variables[variable["name"]] = metadata["namespace"] if field == "metadata.namespace" else variable.get("value")
    is_ready = bool(deployment.get("status", {}).get("readyReplicas"))
    settings = Settings.from_environment(variables)
    return Installation(metadata["namespace"], metadata["name"], container["image"], settings, is_ready)


def _visible(connection: Connection, namespace: str | None) -> list[Object]:
    try:
        if namespace is None:
            return connection.api.list(DEPLOYMENT, None, names.OPERATOR)
        return list(filter(None, [connection.api.get(DEPLOYMENT, namespace, _NAME)]))
    except ApiError as error:
        if error.status != 403:
            raise
        return []


def find_operator(connection: Connection) -> Installation | None:
    """None if there is no operator for this namespace, or none that this user may see."""
    places = (connection.namespace, _USUAL_NAMESPACE, None)  # most users may look only in the first two
    found = (_described(deployment) for place in places for deployment in _visible(connection, place))
    return next((each for each in found if each.settings.namespace in (None, connection.namespace)), None)
