"""The Kubernetes API as plain dicts, with a time-out on every call.

The official client supplies the configuration, credentials and connection pool. Its generated methods are left alone:
they differ between releases, and their typed models cost more to build than the requests themselves.
"""

import builtins
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode

import urllib3

from seedpod_core.errors import InputError, SeedpodError

Object = dict[str, Any]

_NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_THROTTLED_TRIES = 5


@dataclass(frozen=True)
class Kind:
    """A kind of namespaced resource. With no namespace, its path spans the cluster."""

    api_version: str
    name: str
    plural: str

    @property
    def group_path(self) -> str:
        return f"/apis/{self.api_version}" if "/" in self.api_version else f"/api/{self.api_version}"

    def path(self, namespace: str | None, name: str | None = None) -> str:
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"{self.group_path}{scope}/{self.plural}" + (f"/{quote(name, safe='')}" if name else "")


STUDY = Kind("seedpod.dev/v1alpha1", "Study", "studies")
RENDER = Kind("seedpod.dev/v1alpha1", "Render", "renders")
TFJOB = Kind("kubeflow.org/v1", "TFJob", "tfjobs")
JOB = Kind("batch/v1", "Job", "jobs")
POD = Kind("v1", "Pod", "pods")
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
EVENT = Kind("v1", "Event", "events")
SERVICE = Kind("v1", "Service", "services")
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
NETWORK_POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
KINDS = {
    kind.name: kind for kind in (STUDY, RENDER, TFJOB, JOB, POD, CONFIG_MAP, EVENT, SERVICE, DEPLOYMENT, NETWORK_POLICY)
}


class ApiError(SeedpodError):
    """The API server refused a request. `status` is the HTTP status, or 0 if it did not answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _refusal(response: Any) -> ApiError:
    text = response.data.decode(errors="replace")
    try:
        return ApiError(response.status, json.loads(text)["message"])
    except (ValueError, KeyError, TypeError):
        return ApiError(response.status, f"The API server answered {response.status}: {text.strip()[:300]}")


def _selector(labels: Mapping[str, str] | str | None) -> str | None:
    return ",".join(f"{key}={value}" for key, value in labels.items()) if isinstance(labels, Mapping) else labels


class Api:
    """One cluster. `client` is the official ApiClient, for exec and port-forwarding; `namespace` is the default."""

    def __init__(self, client: Any, namespace: str = "default", timeout: float = 20) -> None:
        self.client = client
        self.namespace = namespace
        self.timeout = timeout
        self.on_request: Callable[[str], object] = lambda method: None

    @classmethod
    def connect(cls, kubeconfig: str | None = None, context: str | None = None, timeout: float = 20) -> Self:
        """Use `kubeconfig`, else $KUBECONFIG, else ~/.kube/config, else the pod's own service account."""
        from kubernetes import client, config

        configuration = client.Configuration()
        files = kubeconfig or os.environ.get("KUBECONFIG")
        default = Path.home() / ".kube" / "config"
        try:
            if not (files or context or default.exists()) and "KUBERNETES_SERVICE_HOST" in os.environ:
                config.load_incluster_config(client_configuration=configuration)  # rereads a rotated token
                namespace = _NAMESPACE_FILE.read_text().strip()
            else:
                files = files or str(default)
                config.load_kube_config(files, context, client_configuration=configuration)
                contexts, current = config.list_kube_config_contexts(files)
                chosen = next((each for each in contexts if each["name"] == context), current)
                namespace = chosen["context"].get("namespace", "default")
        except (config.ConfigException, OSError, TypeError) as error:
            raise InputError(f"No cluster is configured: {error} Point KUBECONFIG at a cluster's kubeconfig.") from None
        configuration.connection_pool_maxsize = 32
        return cls(client.ApiClient(configuration), namespace, timeout)

    def _open(self, method: str, path: str, body: Any, query: Mapping[str, Any], read_timeout: float) -> Any:
        configuration = self.client.configuration
        given = {key: str(value).lower() if isinstance(value, bool) else value for key, value in query.items()}
        url = (
            f"{configuration.host}{path}?{urlencode({key: value for key, value in given.items() if value is not None})}"
        )
        headers = {"Accept": "application/json, */*", "User-Agent": "seedpod"}
        headers["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
        for tries_left in reversed(range(_THROTTLED_TRIES)):
            headers |= {each["key"]: each["value"] for each in configuration.auth_settings().values() if each["value"]}
            self.on_request(method)
            response = self.client.rest_client.pool_manager.request(
                method,
                url.rstrip("?"),
                body=None if body is None else json.dumps(body).encode(),
                headers=headers,
                timeout=urllib3.Timeout(connect=min(10, self.timeout), read=read_timeout),
                retries=False,
                preload_content=False,
            )
            if response.status < 300:
                break
            refusal = _refusal(response)
            if response.status != 429 or not tries_left:
                raise refusal
            pause = response.headers.get("Retry-After", "")
            time.sleep(min(int(pause), 5) if pause.isdigit() else 1)
        return response

    def _unreachable(self, error: Exception) -> ApiError:
        return ApiError(0, f"The API server at {self.client.configuration.host} did not answer: {error}")

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Object:
        """Any call that answers with JSON. PATCH is a merge patch."""
        try:
            return json.loads(self._open(method, path, body, query, self.timeout).data)
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            raise self._unreachable(error) from None

    def lines(self, path: str, silence: float | None = None, **query: Any) -> Iterator[str]:
        """The lines of a streamed answer. It is an error if nothing arrives for `silence` seconds."""
        response, rest = None, b""
        try:
            response = self._open("GET", path, None, query, silence or self.timeout)
            for chunk in response.stream(65536):
                *whole, rest = (rest + chunk).split(b"\n")
                yield from (line.decode(errors="replace") for line in whole)
            if rest:
                yield rest.decode(errors="replace")
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self._unreachable(error) from None
        finally:
            if response is not None:
                response.close()
                response.release_conn()

    def _unless_missing(self, method: str, path: str, body: Any = None) -> Object | None:
        try:
            return self.request(method, path, body)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def serves(self, kind: Kind) -> bool:
        """Whether the cluster has this kind of resource. It needs no permission."""
        group = self._unless_missing("GET", kind.group_path) or {}
        return any(resource["name"] == kind.plural for resource in group.get("resources", []))

    def get(self, kind: Kind, namespace: str | None, name: str) -> Object | None:
        return self._unless_missing("GET", kind.path(namespace, name))

    def pages(
        self,
        kind: Kind,
        namespace: str | None,
        labels: Mapping[str, str] | str | None = None,
        fields: str | None = None,
    ) -> Iterator[Object]:
        """A list in pages, each with `items` and `metadata.resourceVersion`."""
        query = {"labelSelector": _selector(labels), "fieldSelector": fields, "limit": 200}
        while True:
            page = self.request("GET", kind.path(namespace), **query)
            page["items"] = [
                {"apiVersion": kind.api_version, "kind": kind.name, **each} for each in page["items"] or []
            ]
            yield page
            if not page["metadata"].get("continue"):
                return
            query["continue"] = page["metadata"]["continue"]

    def list(
        self,
        kind: Kind,
        namespace: str | None,
        labels: Mapping[str, str] | str | None = None,
        fields: str | None = None,
    ) -> builtins.list[Object]:
        return [item for page in self.pages(kind, namespace, labels, fields) for item in page["items"]]

    def watch(
        self, kind: Kind, namespace: str | None, version: str, labels: str | None = None, seconds: int = 60
    ) -> Iterator[tuple[str, Object]]:
        """Changes since `version`, for `seconds`. A connection that dies silently is an error soon after that."""
        query = {"labelSelector": labels, "resourceVersion": version, "timeoutSeconds": seconds}
        for line in self.lines(kind.path(namespace), seconds + 5, watch=True, allowWatchBookmarks=True, **query):
            try:
                event = json.loads(line)
            except ValueError as error:
                raise self._unreachable(error) from None
            if event["type"] == "ERROR":
                raise ApiError(event["object"].get("code", 500), event["object"].get("message", ""))
            yield event["type"], event["object"]

    def create(self, body: Object, **query: Any) -> Object:
        return self.request("POST", KINDS[body["kind"]].path(body["metadata"]["namespace"]), body, **query)

    def replace(self, body: Object, subresource: str | None = None, **query: Any) -> Object:
        """Write `body` back. It is a 409 if the object has changed since its `resourceVersion`."""
        path = KINDS[body["kind"]].path(body["metadata"]["namespace"], body["metadata"]["name"])
        return self.request("PUT", f"{path}/{subresource}" if subresource else path, body, **query)

    def patch(self, kind: Kind, namespace: str, name: str, changes: Object) -> Object:
        return self.request("PATCH", kind.path(namespace, name), changes)

    def delete(
        self, kind: Kind, namespace: str, name: str, propagation: str = "Background", uid: str | None = None
    ) -> bool:
        """Delete an object and what it owns. False if it was already gone. With `uid`, a namesake is a 409."""
        options = {"propagationPolicy": propagation, "preconditions": {"uid": uid}}
        return self._unless_missing("DELETE", kind.path(namespace, name), options) is not None

    def log(self, namespace: str, pod: str, silence: float | None = None, **query: Any) -> Iterator[str]:
        """The lines of a pod's log. `query` takes the API's options, such as `follow` and `tailLines`."""
        return self.lines(f"{POD.path(namespace, pod)}/log", silence, **query)
