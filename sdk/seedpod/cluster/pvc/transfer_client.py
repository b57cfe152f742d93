"""The client's end of a transfer pod. It starts the pod on first use, and sends it requests through a tunnel."""

import inspect
import io
import threading
import time
from typing import Any, NamedTuple

from seedpod.cluster.connection import Connection, pod_settings
from seedpod.cluster.pvc import transfer_server
from seedpod.cluster.pvc.claims import require_claim
from seedpod.cluster.short_lived_pod import ShortLivedPod
from seedpod.cluster.tunnel import Tunnel
from seedpod_core.errors import SeedpodError
from seedpod_core.spec.pods import PodsSpec
from seedpod_core.store import UnavailableError
from seedpod_core.store.schemes.pvc import claim_of
from seedpod_operator.client import STUDY, container_state

_READ_TIMEOUT_SECONDS = 60
_RETRY_SECONDS = 60
_PING = {"folder": "/tmp", "method": "has", "arguments": ["anything"]}


class TransferReply(NamedTuple):
    """The pod's answer to one request."""

    header: dict[str, Any]
    contents: list[bytes]
    was_resent: bool
    """Whether the pod may have had the request twice."""


class _Link(NamedTuple):
    tunnel: Tunnel
    replies: io.BufferedIOBase


class TransferClient:
    """The transfer pod of one claim, and the connection to it. Either is replaced when it has gone."""

    def __init__(self, connection: Connection, claim: str) -> None:
        self.pods: PodsSpec | None = None
        self._connection = connection
        self._claim = claim
        self._url = f"pvc://{claim}"
        self._lock = threading.Lock()
        self._pod: ShortLivedPod | None = None
        self._link: _Link | None = None

    def request(self, message: list[bytes]) -> TransferReply:
        """Send an encoded request and wait for its reply, reconnecting for a while if the connection breaks."""
        with self._lock:
            deadline = None
            was_resent = False
            while True:
                try:
                    if self._link is None:
                        self._link = self._connect()
                    self._link.tunnel.send(*message)
                    header, contents = transfer_server.decode(self._link.replies)
                    return TransferReply(header, contents, was_resent)
                except OSError as error:
                    if self._link is not None:
                        was_resent = True
                    self._disconnect()
                    deadline = deadline or time.monotonic() + _RETRY_SECONDS
                    if time.monotonic() > deadline:
                        raise UnavailableError(f"The pod for {self._url} does not answer: {error}") from None
                    time.sleep(0.2)
                except BaseException:  # after Ctrl-C, the next request would get this one's reply
                    self._disconnect()
                    raise

    def close(self) -> None:
        """Disconnect, and delete the pod."""
        self._disconnect()
        if self._pod:
            self._pod.delete()
            self._pod = None

    def _connect(self) -> _Link:
        tunnel = Tunnel(self._connection, self._running_pod().name, transfer_server.PORT, _READ_TIMEOUT_SECONDS)
        replies = io.BufferedReader(tunnel)
        # The tunnel opens even while the program is not yet listening, so only a reply proves the connection.
        tunnel.send(*transfer_server.encode(_PING))
        transfer_server.decode(replies)
        return _Link(tunnel, replies)

    def _disconnect(self) -> None:
        if self._link:
            self._link.tunnel.close()
            self._link = None

    def _running_pod(self) -> ShortLivedPod:
        """The pod, or a new one if it has gone idle, been evicted or been deleted."""
        pod = self._pod.fetch() if self._pod else None
        termination = container_state(pod, "terminated") if pod else None
        if self._pod and pod and not termination and "deletionTimestamp" not in pod["metadata"]:
            return self._pod
        self.close()
        if termination and 0 < termination["exitCode"] < 128:  # from 128 on, a signal ended it
            raise SeedpodError(f"The pod for {self._url} failed: {termination.get('message', '').strip()[-500:]}")
        return self._start_pod()

    def _start_pod(self) -> ShortLivedPod:
        require_claim(self._connection, self._url)
        command = ["python", "-c", inspect.getsource(transfer_server)]
        self._pod = ShortLivedPod.start(self._connection, "transfer", self._pod_settings(), command, self._url)
        try:
            self._pod.wait_until_started()
        except BaseException:
            self.close()
            raise
        return self._pod

    def _pod_settings(self) -> PodsSpec:
        """Those of a study that writes here, since its user owns the files. Its secrets and volumes are not needed."""
        pods = self.pods or self._settings_of_a_writer()
        return pods.model_copy(update={"env": {}, "env_secrets": [], "volumes": [], "credentials_secret": None})

    def _settings_of_a_writer(self) -> PodsSpec:
        if self._connection.api.serves(STUDY):
            for study in self._connection.studies():
                if claim_of(study["spec"].get("output", "")) == self._claim:
                    return pod_settings(study)
        return PodsSpec()
