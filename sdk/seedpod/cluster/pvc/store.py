"""`pvc://CLAIM/PATH` as a store."""

import atexit
from collections.abc import Sequence
from typing import Any

from seedpod.cluster.connection import Connection, connect
from seedpod.cluster.pvc import transfer_server
from seedpod.cluster.pvc.claims import normalize_claim_url
from seedpod.cluster.pvc.transfer_client import TransferClient, TransferReply
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.spec.pods import PodsSpec
from seedpod_core.store import Store, register_scheme
from seedpod_core.store.base import is_safe_name, require_safe_name
from seedpod_core.store.schemes import url_in_pod
from seedpod_core.store.schemes.pvc import claim_of

_FILES_PER_REPLY = 32  # the pod holds a reply in memory
_ERROR_TYPES = {"FileNotFoundError": FileNotFoundError, "InputError": InputError}


class ClaimStore(Store):
    """A folder of a claim. The transfer pod does the work, with the same atomic writes as a trainer."""

    def __init__(self, url: str, client: TransferClient) -> None:
        self.url = url
        self._client = client

    def read(self, name: str) -> bytes:
        return self.read_many([name])[0]

    def read_many(self, names: Sequence[str]) -> list[bytes]:
        contents = []
        for start in range(0, len(names), _FILES_PER_REPLY):
            batch = list(names[start : start + _FILES_PER_REPLY])
            contents += self._call("read_many", batch).contents
        return contents

    def write(self, name: str, data: bytes) -> None:
        self._call("write", name, data=data)

    def create(self, name: str, data: bytes) -> bool:
        reply = self._call("create", name, data=data)
        if reply.header["result"]:
            return True
        # When a reply is lost, the second try runs into the file that the first one made.
        return reply.was_resent and self.read(name) == data

    def names(self, prefix: str = "") -> list[str]:
        return list(filter(is_safe_name, self._call("names", prefix).header["result"]))

    def folders(self) -> list[str]:
        return list(filter(is_safe_name, self._call("folders").header["result"]))

    def delete(self, name: str) -> None:
        self._call("delete", name)

    def child(self, name: str) -> "ClaimStore":
        return ClaimStore(f"{self.url}/{require_safe_name(name)}", self._client)

    def _call(self, method: str, *arguments: Any, data: bytes | None = None) -> TransferReply:
        """Call a method of the folder's store in the pod, and raise here what it raises there."""
        folder = url_in_pod(self.url)
        header = {"folder": folder, "method": method, "arguments": arguments}
        reply = self._client.request(transfer_server.encode(header, [] if data is None else [data]))
        if "error" in reply.header:
            error_type = _ERROR_TYPES.get(reply.header["error"], SeedpodError)
            raise error_type(reply.header["message"].replace(folder, self.url))
        return reply


_clients: dict[tuple[str, str, str], TransferClient] = {}  # by API server, namespace and claim
_last_client_of_claim: dict[str, TransferClient] = {}


def open_claim(url: str, connection: Connection | None = None, pods: PodsSpec | None = None) -> Store:
    """The store at a `pvc://` URL. `pods` are the settings for its transfer pod.

    With no `connection`, the claim is the one of this name that was opened last, or else the default namespace's.
    A URL has no room for a namespace, and this keeps the URLs in a study's results working in the same process.
    """
    url = normalize_claim_url(url)
    claim = claim_of(url) or ""
    if connection or claim not in _last_client_of_claim:
        connection = connection or connect()
        key = (connection.server, connection.namespace, claim)
        _last_client_of_claim[claim] = _clients.setdefault(key, TransferClient(connection, claim))
    client = _last_client_of_claim[claim]
    if pods:
        client.pods = pods
    return ClaimStore(url, client)


@atexit.register
def close_transfers() -> None:
    """Delete this process's transfer pods. Stores that are used again start new ones."""
    for client in _clients.values():
        client.close()
    _last_client_of_claim.clear()


register_scheme("pvc", open_claim)
