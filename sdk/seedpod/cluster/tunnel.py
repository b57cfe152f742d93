"""A TCP connection to a port of a pod, through the API server."""

# This speaks the port-forward protocol itself, on the official client's WebSocket, because that client's `portforward`
# does not do the job: it reads a whole upload into one buffer that it copies at every send, a broken connection kills
# its thread and leaves the caller's socket open, and it patches the shared ApiClient, which other threads are using.

import io
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from seedpod.cluster.connection import Connection
from seedpod_operator.client import POD, ApiError

# Each message starts with a byte for its channel. A channel's first message then has two bytes for the port.
_DATA_CHANNEL = 0
_ERROR_CHANNEL = 1
_PORT_BYTES = 2
_BINARY_OPCODE = 0x2
_CLOSE_OPCODE = 0x8
_MESSAGE_BYTES = 256 * 1024


@contextmanager
def _as_connection_errors() -> Iterator[None]:
    from websocket import WebSocketException

    try:
        yield
    except WebSocketException as error:
        status = getattr(error, "status_code", None)
        if status in (401, 403):
            raise ApiError(status, "You may not use pods/portforward here. Run `seedpod doctor`.") from None
        raise ConnectionError(str(error)[:300]) from None


class Tunnel(io.RawIOBase):
    """A byte stream, for one thread at a time, as TLS demands. When it ends or breaks, it raises an OSError."""

    def __init__(self, connection: Connection, pod: str, port: int, timeout: float | None) -> None:
        from kubernetes.stream.ws_client import create_websocket

        self._socket: Any = None
        self._unread = memoryview(b"")
        self._open_channels: set[int] = set()
        configuration = connection.api.client.configuration
        headers = {auth["key"]: auth["value"] for auth in configuration.auth_settings().values() if auth["value"]}
        headers["sec-websocket-protocol"] = "v4.channel.k8s.io"
        url = f"ws{configuration.host.removeprefix('http')}{POD.path(connection.namespace, pod)}/portforward"
        with _as_connection_errors():
            self._socket = create_websocket(configuration, f"{url}?ports={port}", headers)
        self._socket.settimeout(timeout)

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._socket.fileno()

    def has_pending(self) -> bool:
        """Whether TLS holds bytes that `select` cannot see."""
        return isinstance(self._socket.sock, ssl.SSLSocket) and self._socket.sock.pending() > 0

    def receive(self) -> bytes:
        """The data of the next message, which may have none."""
        with _as_connection_errors():
            opcode, message = self._socket.recv_data(control_frame=True)
        if opcode == _CLOSE_OPCODE:
            raise ConnectionError("the connection was closed")
        if opcode != _BINARY_OPCODE or not message:
            return b""
        channel = message[0]
        content = message[1:]
        if channel not in self._open_channels:
            self._open_channels.add(channel)
            content = content[_PORT_BYTES:]
        if channel == _ERROR_CHANNEL and content:
            raise ConnectionError(content.decode(errors="replace"))
        return content

    def readinto(self, buffer: Any) -> int:
        while not self._unread:
            self._unread = memoryview(self.receive())
        size = min(len(buffer), len(self._unread))
        buffer[:size] = self._unread[:size]
        self._unread = self._unread[size:]
        return size

    def send(self, *parts: bytes) -> None:
        with _as_connection_errors():
            for data in parts:
                for start in range(0, len(data), _MESSAGE_BYTES):
                    self._socket.send_binary(bytes([_DATA_CHANNEL]) + data[start : start + _MESSAGE_BYTES])

    def close(self) -> None:
        if self._socket is not None:
            self._socket.shutdown()
        super().close()
