"""The operator's HTTP endpoints: /healthz, /readyz and /metrics."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from seedpod_operator.runtime.controller import Controller


def _answer(controller: Controller, path: str) -> tuple[int, bytes]:
    if path == "/metrics":
        return 200, generate_latest()
    if path not in ("/healthz", "/readyz"):
        return 404, b"Try /healthz, /readyz or /metrics.\n"
    ailment = controller.ailment()
    if path == "/readyz" and not controller.is_ready():
        ailment = "The first lists are not complete."
    return (503, f"{ailment}\n".encode()) if ailment else (200, b"ok\n")


def serve(controller: Controller, address: str, port: int) -> None:
    """Answer on a thread of its own."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            status, body = _answer(controller, path)
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_LATEST if path == "/metrics" else "text/plain")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """Probes would fill the log."""

    threading.Thread(target=ThreadingHTTPServer((address, port), Handler).serve_forever, daemon=True).start()
