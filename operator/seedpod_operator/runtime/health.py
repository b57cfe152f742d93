"""The operator's HTTP endpoints: /healthz, /readyz and /metrics."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from seedpod_operator.runtime.controller import Controller


def _response(controller: Controller, path: str) -> tuple[int, bytes]:
    if path == "/metrics":
        return 200, generate_latest()
    if path not in ("/healthz", "/readyz"):
        return 404, b"Try /healthz, /readyz or /metrics.\n"
    problem = controller.health_problem()
    if path == "/readyz" and not controller.is_ready():
        problem = "The first lists are not complete."
    if problem:
        return 503, f"{problem}\n".encode()
    return 200, b"ok\n"


def serve(controller: Controller, address: str, port: int) -> None:
    """Start the HTTP server on a thread of its own."""

    class ProbeHandler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            status, body = _response(controller, path)
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_LATEST if path == "/metrics" else "text/plain")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """Probes would fill the log."""

    server = ThreadingHTTPServer((address, port), ProbeHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
