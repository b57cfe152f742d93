"""`pvc://claim/path` as a place, reached through a transfer pod that starts on first use."""

import atexit
import inspect
import io
import re
import threading
import time
from collections.abc import Sequence
from typing import Any

from seedpod.cluster.connection import Connection, connect, pod_settings
from seedpod.cluster.pvc import transfer_server as transfer
from seedpod.cluster.short_lived_pod import Errand
from seedpod.cluster.tunnel import Tunnel
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.spec.pods import NAME_PATTERN, PodsSpec
from seedpod_core.store import Store, UnavailableError, open_store
from seedpod_core.store.base import checked, is_safe
from seedpod_operator.client import STUDY, Kind, Object, claim_of, container_state, in_pod

CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
_SILENCE_SECONDS = 60
_RETRY_SECONDS = 60
_BATCH = 32  # files in one answer, which the pod holds in memory
_ERRORS = {"FileNotFoundError": FileNotFoundError, "InputError": InputError}


def claim_url(url: str) -> str:
    """`url` without spare slashes, or an InputError."""
    parts = [part for part in url.removeprefix("pvc://").split("/") if part]
    if not parts or not re.fullmatch(NAME_PATTERN, parts[0]) or not is_safe("/".join(parts)):
        raise InputError(f"{url!r} is not a place in a claim. Write pvc://CLAIM/PATH, with no '..'.")
    return "pvc://" + "/".join(parts)


def require_claim(connection: Connection, name: str) -> Object:
    if claim := connection.api.get(CLAIM, connection.namespace, name):
        return claim
    raise InputError(
        f"There is no claim {name!r} in the namespace {connection.namespace}. "
        "Create the PersistentVolumeClaim there, or set SEEDPOD_NAMESPACE to the namespace that has it."
    )


class _Transfer:
    """The pod for one claim and the connection to it. Either is replaced when it has gone."""

    def __init__(self, connection: Connection, claim: str) -> None:
        self.connection = connection
        self.claim = claim
        self.pods: PodsSpec | None = None
        self._lock = threading.Lock()
        self._errand: Errand | None = None
        self._link: tuple[Tunnel, io.BufferedIOBase] | None = None

    def exchange(self, request: list[bytes]) -> tuple[dict[str, Any], list[bytes]]:
        """The answer, with `repeated` set if the pod may have had the request twice."""
        with self._lock:
            deadline, repeated = None, False
            while True:
                try:
                    tunnel, answers = self._link = self._link or self._open()
                    tunnel.send(*request)
                    header, contents = transfer.decode(answers)
                    return header | {"repeated": repeated}, contents
                except OSError as error:
                    repeated = repeated or self._link is not None
                    self._hang_up()
                    deadline = deadline or time.monotonic() + _RETRY_SECONDS
                    if time.monotonic() > deadline:
                        raise UnavailableError(f"The pod for pvc://{self.claim} does not answer: {error}") from None
                    time.sleep(0.2)
                except BaseException:  # after Ctrl-C, the next request would get this one's answer
                    self._hang_up()
                    raise

    def close(self) -> None:
        self._hang_up()
        if self._errand:
            self._errand.delete()
            self._errand = None

    def _hang_up(self) -> None:
        if self._link:
            self._link[0].close()
            self._link = None

    def _open(self) -> tuple[Tunnel, io.BufferedIOBase]:
        tunnel = Tunnel(self.connection, self._running_pod(), transfer.PORT, _SILENCE_SECONDS)
        answers = io.BufferedReader(tunnel)
        tunnel.send(*transfer.encode({"folder": "/tmp", "method": "has", "arguments": ["anything"]}))
        transfer.decode(answers)  # the tunnel opens even while the program is not yet listening
        return tunnel, answers

    def _running_pod(self) -> str:
        pod = self._errand and self._errand.state()
        ended = container_state(pod, "terminated") if pod else None
        if self._errand and pod and not ended and "deletionTimestamp" not in pod["metadata"]:
            return self._errand.name
        self.close()
        if ended and 0 < ended["exitCode"] < 128:
            raise SeedpodError(f"The pod for pvc://{self.claim} failed: {ended.get('message', '').strip()[-500:]}")
        require_claim(self.connection, self.claim)
        command = ["python", "-c", inspect.getsource(transfer)]
        self._errand = Errand.start(self.connection, "transfer", self._settings(), command, f"pvc://{self.claim}")
        try:
            self._errand.wait_until_started()
        except BaseException:
            self.close()
            raise
        return self._errand.name

    def _settings(self) -> PodsSpec:
        """Those of a study that writes here, since its user owns the files. Its secrets and volumes are not needed."""
        pods = self.pods
        if pods is None:
            studies = self.connection.studies() if self.connection.api.serves(STUDY) else []
            writers = (study for study in studies if claim_of(study["spec"].get("output", "")) == self.claim)
            pods = next(map(pod_settings, writers), PodsSpec())
        return pods.model_copy(update={"env": {}, "env_secrets": [], "volumes": [], "credentials_secret": None})


class ClaimStore(Store):
    """A folder of a claim. The pod does the work, with the same atomic writes as a trainer."""

    def __init__(self, url: str, through: _Transfer) -> None:
        self.url = url
        self._through = through

    def read(self, name: str) -> bytes:
        return self.read_many([name])[0]

    def read_many(self, names: Sequence[str]) -> list[bytes]:
        batches = (list(names[start : start + _BATCH]) for start in range(0, len(names), _BATCH))
        return [content for batch in batches for content in self._call("read_many", batch)[1]]

    def write(self, name: str, data: bytes) -> None:
        self._call("write", name, data=data)

    def create(self, name: str, data: bytes) -> bool:
        answer, _ = self._call("create", name, data=data)
        # When an answer is lost, the repeat runs into the file that the first try made.
        return answer["result"] or (answer["repeated"] and self.read(name) == data)

    def names(self, prefix: str = "") -> list[str]:
        return list(filter(is_safe, self._call("names", prefix)[0]["result"]))

    def folders(self) -> list[str]:
        return list(filter(is_safe, self._call("folders")[0]["result"]))

    def delete(self, name: str) -> None:
        self._call("delete", name)

    def child(self, name: str) -> "ClaimStore":
        return ClaimStore(f"{self.url}/{checked(name)}", self._through)

    def _call(self, method: str, *arguments: Any, data: bytes | None = None) -> tuple[dict[str, Any], list[bytes]]:
        request = {"folder": in_pod(self.url), "method": method, "arguments": arguments}
        answer, contents = self._through.exchange(transfer.encode(request, [] if data is None else [data]))
        if "error" in answer:
            raise _ERRORS.get(answer["error"], SeedpodError)(answer["message"].replace(in_pod(self.url), self.url))
        return answer, contents


_transfers: dict[tuple[str, str, str], _Transfer] = {}
_latest: dict[str, _Transfer] = {}


def open_claim(url: str, connection: Connection | None = None, pods: PodsSpec | None = None) -> Store:
    """With no `connection`, the claim is the one of this name that was opened last, or else the default namespace's.

    A URL has no room for a namespace, and this keeps the URLs in a study's results working in the same process.
    """
    url = claim_url(url)
    claim = claim_of(url) or ""
    if connection or claim not in _latest:
        connection = connection or connect()
        key = (connection.api.client.configuration.host, connection.namespace, claim)
        _latest[claim] = _transfers.setdefault(key, _Transfer(connection, claim))
    _latest[claim].pods = pods or _latest[claim].pods
    return ClaimStore(url, _latest[claim])


def open_output(url: str, connection: Connection, pods: PodsSpec | None = None) -> Store:
    """A place of a study in this namespace."""
    return open_claim(url, connection, pods) if claim_of(url) is not None else open_store(url)


@atexit.register
def close_transfers() -> None:
    """Delete this process's transfer pods. Places that are used again start new ones."""
    for each in _transfers.values():
        each.close()
    _latest.clear()
