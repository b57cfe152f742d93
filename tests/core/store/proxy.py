"""A proxy in front of the storage emulator. It injects faults, and adds what the emulator lacks of the real service:
listings in pages, the precondition of `create`, and the refusal of an upload that was cut off."""

import http.client
import json
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, urlsplit

FAULTS = (429, 503, "cut", "lost", "half", "stall")


class FaultProxy(ThreadingHTTPServer):
    """`fault(method, path)` says what happens to each request: None, an HTTP status, or

    - "cut": the connection closes before the request is passed on;
    - "lost": the request is carried out, but its answer never arrives;
    - "half": the answer stops in the middle;
    - "stall": nothing happens until the client gives up.
    """

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, emulator, page_size=1000):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.emulator = urlsplit(emulator).netloc
        self.address = f"http://127.0.0.1:{self.server_address[1]}"
        self.page_size = page_size
        self.fault = lambda method, path: None
        self.injected = Counter()
        self.requests = self.bytes = 0
        self.one_at_a_time = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Print nothing: these tests kill their clients, or make them give up, on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        fault = self.server.fault(self.command, self.path)
        self.server.injected[fault] += 1
        if fault == "stall":
            self.rfile.read(1)
        if fault in ("cut", "stall") or len(body) < length:
            return
        if isinstance(fault, int):
            status, headers, answer = _error(fault)
        else:
            with self.server.one_at_a_time:
                status, headers, answer = self.carry_out(body)
                self.server.requests += 1
                self.server.bytes += len(body) + len(answer)
        if fault == "lost":
            return
        self.send_response(status)
        for name, value in headers.items():
            if name.lower() not in ("content-length", "server", "date"):
                self.send_header(name, value.replace(self.server.emulator, urlsplit(self.server.address).netloc))
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer[: len(answer) // 2] if fault == "half" else answer)

    do_GET = do_POST = do_PUT = do_DELETE = handle_request

    def carry_out(self, body):
        url = urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if query.get("ifGenerationMatch") == "0":
            name = json.loads(re.search(rb'"name": ("(?:[^"\\]|\\.)*")', body)[1])
            if self.forward("GET", f"{url.path.removeprefix('/upload')}/{quote(name, safe='')}")[0] == 200:
                return _error(412)
        status, headers, answer = self.forward(self.command, self.path, body, dict(self.headers))
        if self.command == "GET" and url.path.endswith("/o") and status == 200:
            answer = json.dumps(self.page(json.loads(answer), query.get("pageToken"))).encode()
        return status, headers, answer

    def page(self, listing, token):
        entries = [(item["name"], "items") for item in listing.get("items", [])]
        entries += [(prefix, "prefixes") for prefix in listing.get("prefixes", [])]
        if token is None and len(entries) > self.server.page_size:
            return {"nextPageToken": "after:"}  # the real service may answer with an empty page that is not the last
        entries = sorted(entry for entry in entries if entry[0] > (token or "").removeprefix("after:"))
        shown = entries[: self.server.page_size]
        return {
            "items": [{"name": name} for name, kind in shown if kind == "items"],
            "prefixes": [name for name, kind in shown if kind == "prefixes"],
            **({"nextPageToken": f"after:{shown[-1][0]}"} if len(shown) < len(entries) else {}),
        }

    def forward(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection(self.server.emulator, timeout=60)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, dict(response.getheaders()), response.read()
        finally:
            connection.close()

    def log_message(self, *arguments):
        pass


def _error(status):
    body = {"error": {"code": status, "message": http.client.responses[status]}}
    return status, {"Content-Type": "application/json"}, json.dumps(body).encode()
