"""The Kubernetes API as plain dicts, with a time-out on every call."""

import builtins
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

import urllib3

from seedpod_core.errors import InputError, SeedpodError
from seedpod_operator.kube.kinds import KINDS, POD, Kind
from seedpod_operator.kube.objects import Object

LabelSelector = Mapping[str, str] | str | None
"""Labels that must all match, or a selector as kubectl takes it."""

_NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_PAGE_SIZE = 200
_THROTTLED_RETRIES = 4
_LONGEST_THROTTLED_SECONDS = 5


class ApiError(SeedpodError):
    """The API server refused a request. `status` is the HTTP status, or 0 if it did not answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _error_from(response: Any) -> ApiError:
    text = response.data.decode(errors="replace")
    try:
        return ApiError(response.status, json.loads(text)["message"])
    except (ValueError, KeyError, TypeError):
        return ApiError(response.status, f"The API server answered {response.status}: {text.strip()[:300]}")


def _retry_after_seconds(response: Any) -> int:
    header = response.headers.get("Retry-After", "")
    return min(int(header), _LONGEST_THROTTLED_SECONDS) if header.isdigit() else 1


def _selector_text(labels: LabelSelector) -> str | None:
    if isinstance(labels, Mapping):
        return ",".join(f"{key}={value}" for key, value in labels.items())
    return labels


def _query_text(query: Mapping[str, Any]) -> str:
    given = {}
    for key, value in query.items():
        if value is not None:
            given[key] = str(value).lower() if isinstance(value, bool) else value
    return f"?{urlencode(given)}" if given else ""


class Api:
    """One cluster. `client` is the official ApiClient, for port-forwarding; `namespace` is the default."""

    def __init__(self, client: Any, namespace: str = "default", timeout: float = 20) -> None:
        self.client = client
        self.namespace = namespace
        self.timeout = timeout
        self.on_request: Callable[[str], object] = lambda method: None

    @classmethod
    def connect(cls, kubeconfig: str | None = None, context: str | None = None, timeout: float = 20) -> Self:
        """Use `kubeconfig`, else $KUBECONFIG, else ~/.kube/config, else the pod's own service account."""
        from kubernetes import client, config  # slow to import

        configuration = client.Configuration()
        files = kubeconfig or os.environ.get("KUBECONFIG")
        default_file = Path.home() / ".kube" / "config"
        has_kubeconfig = files or context or default_file.exists()
        try:
            if not has_kubeconfig and "KUBERNETES_SERVICE_HOST" in os.environ:
                config.load_incluster_config(client_configuration=configuration)  # rereads a rotated token
                namespace = _NAMESPACE_FILE.read_text().strip()
            else:
                files = files or str(default_file)
                config.load_kube_config(files, context, client_configuration=configuration)
                contexts, current = config.list_kube_config_contexts(files)
                chosen = next((each for each in contexts if each["name"] == context), current)
                namespace = chosen["context"].get("namespace", "default")
        except (config.ConfigException, OSError, TypeError) as error:
            raise InputError(f"No cluster is configured: {error} Point KUBECONFIG at a cluster's kubeconfig.") from None
        configuration.connection_pool_maxsize = 32
        return cls(client.ApiClient(configuration), namespace, timeout)

    # The official client supplies the configuration, the credentials and the connection pool. Requests are made here,
    # because the client cannot switch off urllib3's retries for one call, and those multiply each time-out; it does
    # not wait out throttling; its typed models cost more to build than the requests do; and its Watch reconnects
    # unseen, which would hide a dead API server from the health check.
    def _send(self, method: str, path: str, body: Any, query: Mapping[str, Any], read_timeout: float) -> Any:
        configuration = self.client.configuration
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Accept": "application/json, */*", "User-Agent": "seedpod", "Content-Type": content_type}
        for credential in configuration.auth_settings().values():
            if credential["value"]:
                headers[credential["key"]] = credential["value"]
        self.on_request(method)
        return self.client.rest_client.pool_manager.request(
            method,
            configuration.host + path + _query_text(query),
            body=None if body is None else json.dumps(body).encode(),
            headers=headers,
            timeout=urllib3.Timeout(connect=min(10, self.timeout), read=read_timeout),
            retries=False,
            preload_content=False,
        )

    def _open(self, method: str, path: str, body: Any, query: Mapping[str, Any], read_timeout: float) -> Any:
        """A successful response, whose body is not read yet."""
        retries_left = _THROTTLED_RETRIES
        while True:
            response = self._send(method, path, body, query, read_timeout)
            if response.status < 300:
                return response
            error = _error_from(response)
            if response.status != 429 or not retries_left:
                raise error
            retries_left -= 1
            time.sleep(_retry_after_seconds(response))

    def _no_answer(self, cause: Exception) -> ApiError:
        return ApiError(0, f"The API server at {self.client.configuration.host} did not answer: {cause}")

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Object:
        """Any call that answers with JSON. PATCH is a merge patch."""
        try:
            return json.loads(self._open(method, path, body, query, self.timeout).data)
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            raise self._no_answer(error) from None

    def lines(self, path: str, silence: float | None = None, **query: Any) -> Iterator[str]:
        """The lines of a streamed answer. It is an error if nothing arrives for `silence` seconds."""
        response = None
        try:
            response = self._open("GET", path, None, query, silence or self.timeout)
            for line in response:
                yield line.decode(errors="replace").removesuffix("\n")
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self._no_answer(error) from None
        finally:
            if response is not None:
                response.close()
                response.release_conn()

    def _request_unless_missing(self, method: str, path: str, body: Any = None) -> Object | None:
        try:
            return self.request(method, path, body)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def serves(self, kind: Kind) -> bool:
        """Whether the cluster has this kind of resource. It needs no permission."""
        group = self._request_unless_missing("GET", kind.group_path) or {}
        return any(resource["name"] == kind.plural for resource in group.get("resources", []))

    def get(self, kind: Kind, namespace: str | None, name: str) -> Object | None:
        """The object, or None if there is none of that name."""
        return self._request_unless_missing("GET", kind.path(namespace, name))

    def pages(
        self, kind: Kind, namespace: str | None, labels: LabelSelector = None, fields: str | None = None
    ) -> Iterator[Object]:
        """A list in pages, each with `items` and `metadata.resourceVersion`."""
        query = {"labelSelector": _selector_text(labels), "fieldSelector": fields, "limit": _PAGE_SIZE}
        type_fields = {"apiVersion": kind.api_version, "kind": kind.name}  # lists of built-in kinds leave these out
        while True:
            page = self.request("GET", kind.path(namespace), **query)
            page["items"] = [type_fields | item for item in page["items"] or []]
            yield page
            if not page["metadata"].get("continue"):
                return
            query["continue"] = page["metadata"]["continue"]

    def list(
        self, kind: Kind, namespace: str | None, labels: LabelSelector = None, fields: str | None = None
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
                raise self._no_answer(error) from None
            if event["type"] == "ERROR":
                raise ApiError(event["object"].get("code", 500), event["object"].get("message", ""))
            yield event["type"], event["object"]

    def create(self, body: Object, kind: Kind | None = None, /, **query: Any) -> Object:
        """Create an object. Give `kind` for one that `kinds.py` does not list."""
        kind = kind or KINDS[body["kind"]]
        return self.request("POST", kind.path(body["metadata"]["namespace"]), body, **query)

    def replace(self, body: Object, subresource: str | None = None, **query: Any) -> Object:
        """Write `body` back. It is a 409 if the object has changed since its `resourceVersion`."""
        path = KINDS[body["kind"]].path(body["metadata"]["namespace"], body["metadata"]["name"])
        if subresource:
            path += f"/{subresource}"
        return self.request("PUT", path, body, **query)

    def patch(self, kind: Kind, namespace: str, name: str, changes: Object) -> Object:
        return self.request("PATCH", kind.path(namespace, name), changes)

    def delete(
        self, kind: Kind, namespace: str, name: str, propagation: str = "Background", uid: str | None = None
    ) -> bool:
        """Delete an object and what it owns. False if it was already gone, and a 409 if its uid is not `uid`."""
        options = {"propagationPolicy": propagation, "preconditions": {"uid": uid}}
        return self._request_unless_missing("DELETE", kind.path(namespace, name), options) is not None

    def log(self, namespace: str, pod: str, silence: float | None = None, **query: Any) -> Iterator[str]:
        """The lines of a pod's log. `query` takes the API's options, such as `follow` and `tailLines`."""
        return self.lines(f"{POD.path(namespace, pod)}/log", silence, **query)
