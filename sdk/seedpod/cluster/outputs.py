"""The outputs of studies on a cluster. A store inside a namespace is reached through the cluster's API."""

from seedpod.cluster.connection import Connection, pod_settings
from seedpod.cluster.pvc.claims import normalize_claim_url, require_claim
from seedpod.cluster.pvc.store import open_claim
from seedpod_core.errors import InputError
from seedpod_core.spec.pods import PodsSpec
from seedpod_core.store import Store, open_store
from seedpod_core.store.schemes import is_namespaced, is_remote, remote_url_forms
from seedpod_operator.client import Object


def check_output_url(url: str | None) -> None:
    """Refuse an output that is malformed, or that pods cannot keep results in. It needs no cluster."""
    if not url or not is_remote(url):
        problem = f"pods cannot keep results in {url!r}" if url else "the study has none"
        raise InputError(f"output: {problem}. Write {remote_url_forms()} there, or give it as --out.")
    if is_namespaced(url):
        normalize_claim_url(url)
    else:
        open_store(url)


def require_output_in_namespace(url: str, connection: Connection) -> None:
    """Refuse an output that should be in this namespace, and is not."""
    if is_namespaced(url):
        require_claim(connection, url)


def open_output(url: str, connection: Connection, pods: PodsSpec | None = None) -> Store:
    """The store at `url`, as a study in this namespace with these `pods` means it."""
    if is_namespaced(url):
        return open_claim(url, connection, pods)
    return open_store(url)


def output_of(connection: Connection, study: Object) -> Store:
    """The store that a submitted study writes to."""
    url = study["spec"].get("output", "")
    if not is_remote(url):
        name = study["metadata"]["name"]
        raise InputError(f"The output of {name}, {url!r}, cannot be reached from outside its pods.")
    return open_output(url, connection, pod_settings(study))
