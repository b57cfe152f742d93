"""Forwards a port of this machine to the TensorBoard pod of a study."""

import logging
import selectors
import socket
import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from seedpod.cluster.connection import Connection, connect
from seedpod.cluster.polling import POLL_SECONDS
from seedpod.cluster.tunnel import Tunnel
from seedpod_core.errors import InputError, SeedpodError
from seedpod_operator.client import Object, condition, names

_READY_SECONDS = 300
_CHUNK_BYTES = 65536


def _wait_for_ready_pod(connection: Connection, study: Object) -> str:
    """The name of the study's TensorBoard pod, once it is ready."""
    deadline = time.monotonic() + _READY_SECONDS
    while time.monotonic() < deadline:
        for pod in connection.pods(study, names.Role.TENSORBOARD):
            if condition(pod, "Ready") and "deletionTimestamp" not in pod["metadata"]:
                return pod["metadata"]["name"]
        time.sleep(POLL_SECONDS)
    raise SeedpodError(
        f"The TensorBoard of {study['metadata']['name']} is not ready after {_READY_SECONDS // 60} minutes. See "
        f"`kubectl describe pods -n {connection.namespace} -l {names.ROLE}={names.Role.TENSORBOARD}`."
    )


def _relay(local: socket.socket, tunnel: Tunnel) -> None:
    """Copy both ways until either side closes."""
    with suppress(OSError), tunnel, selectors.DefaultSelector() as selector:
        selector.register(local, selectors.EVENT_READ)
        selector.register(tunnel, selectors.EVENT_READ)
        while True:
            ready = [tunnel] if tunnel.has_pending() else [key.fileobj for key, _ in selector.select()]
            if tunnel in ready:
                local.sendall(tunnel.receive())
            if local in ready:
                data = local.recv(_CHUNK_BYTES)
                if not data:
                    return
                tunnel.send(data)


class _PortForwarder(socketserver.ThreadingTCPServer):
    """Listens on loopback, and gives each connection a tunnel of its own."""

    daemon_threads = True
    allow_reuse_address = True

    def __init__(self, connection: Connection, study: Object, port: int) -> None:
        self.connection = connection
        self.study = study
        self.pod = _wait_for_ready_pod(connection, study)
        self._open_tunnel().close()  # a lack of permission shows now, and not as an empty page
        try:
            super().__init__(("127.0.0.1", port), socketserver.BaseRequestHandler)
        except (OSError, OverflowError) as error:
            raise InputError(f"port: {port} cannot be used ({error}). Choose another.") from None

    def _open_tunnel(self) -> Tunnel:
        try:
            return Tunnel(self.connection, self.pod, names.TENSORBOARD_PORT, None)
        except ConnectionError:  # the pod has been replaced
            self.pod = _wait_for_ready_pod(self.connection, self.study)
            return Tunnel(self.connection, self.pod, names.TENSORBOARD_PORT, None)

    def finish_request(self, request: object, client_address: object) -> None:
        assert isinstance(request, socket.socket)
        try:
            _relay(request, self._open_tunnel())
        except (OSError, SeedpodError) as error:
            logging.getLogger("seedpod").warning("TensorBoard cannot be reached: %s", error)


@contextmanager
def tensorboard(name: str, port: int = 0, *, namespace: str | None = None, context: str | None = None) -> Iterator[str]:
    """Yield a loopback URL for the TensorBoard of a study with `tensorboard: true`. Port 0 is any free one."""
    connection = connect(namespace, context)
    study = connection.study(name)
    if not study["spec"].get("tensorboard"):
        raise InputError(
            f"The study {name} serves no TensorBoard. Set `tensorboard: true` in it, "
            f"or run `seedpod tensorboard {study['spec'].get('output')}`."
        )
    with _PortForwarder(connection, study, port) as forwarder:
        threading.Thread(target=forwarder.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{forwarder.server_address[1]}/"
        finally:
            forwarder.shutdown()
