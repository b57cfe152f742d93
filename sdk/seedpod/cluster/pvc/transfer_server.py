"""The program of a transfer pod: it serves a mounted claim on the pod's own loopback, and exits when it is idle.

The client sends this file as the pod's command, so that both ends always speak the same version. The pod's image may
be of any release, so this imports only names that all of them have.

A message is one line of JSON, whose `sizes` are those of the byte strings that follow it.
"""

import json
import socket
import socketserver
import time
from collections.abc import Sequence
from contextlib import suppress
from io import BufferedIOBase
from typing import Any

from seedpod_core.errors import SeedpodError
from seedpod_core.store.folder import FolderPlace

PORT = 7070
IDLE_SECONDS = 300


def encode(header: dict[str, Any], contents: Sequence[bytes] = ()) -> list[bytes]:
    """A message in parts, so that a large file is not held twice."""
    line = json.dumps(header | {"sizes": list(map(len, contents))}) + "\n"
    return [line.encode(), *contents]


def decode(stream: BufferedIOBase) -> tuple[dict[str, Any], list[bytes]]:
    """The next message. One that is cut short is an error, so that half a file is never taken for a whole one."""
    line = stream.readline()
    if line.endswith(b"\n"):
        header = json.loads(line)
        contents = [stream.read(size) for size in header["sizes"]]
        if list(map(len, contents)) == header["sizes"]:
            return header, contents
    raise ConnectionError("the connection was closed")


def execute(request: dict[str, Any], contents: list[bytes]) -> list[bytes]:
    """Call one method of the folder's store, and return the encoded reply."""
    try:
        method = getattr(FolderPlace(request["folder"]), request["method"])
        result = method(*request["arguments"], *contents)
    except (FileNotFoundError, SeedpodError) as error:
        return encode({"error": type(error).__name__, "message": str(error)})
    return encode({}, result) if request["method"] == "read_many" else encode({"result": result})


class TransferServer(socketserver.ThreadingTCPServer):
    """Serves each connection in a thread, and keeps track of when it was last used."""

    daemon_threads = True
    timeout = 1

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _TransferHandler)
        self.last_used = time.monotonic()
        self.busy: set[object] = set()

    def serve_until_idle(self, seconds: float) -> None:
        while self.busy or time.monotonic() < self.last_used + seconds:
            self.handle_request()


class _TransferHandler(socketserver.StreamRequestHandler):
    server: TransferServer
    disable_nagle_algorithm = True
    timeout = IDLE_SECONDS

    def handle(self) -> None:
        with suppress(OSError):
            while self.connection.recv(1, socket.MSG_PEEK):  # a client sends one request at a time
                self.server.busy.add(self)  # an upload over a slow link may take longer than the idle time
                try:
                    request, contents = decode(self.rfile)
                    self.wfile.writelines(execute(request, contents))
                finally:
                    self.server.last_used = time.monotonic()
                    self.server.busy.remove(self)


if __name__ == "__main__":
    TransferServer(PORT).serve_until_idle(IDLE_SECONDS)
