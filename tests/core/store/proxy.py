"""Proxies in front of a storage server, which inject faults.

The one for Cloud Storage adds what the emulator lacks of the real service: listings in pages, and the precondition of
`create`. The one for S3 changes no answer.
"""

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

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = urlsplit(server).netloc
        self.address = f"http://127.0.0.1:{self.server_address[1]}"
        self.fault = lambda method, path: None
        self.injected = Counter()
        self.requests = self.bytes = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Print nothing: these tests kill their clients, or make them give up, on purpose."""

    def forward(self, method, path, body=None, headers=None):
        """The server's status, headers and body."""
        connection = http.client.HTTPConnection(self.upstream, timeout=60)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, dict(response.getheaders()), response.read()
        finally:
            connection.close()


class GcsProxy(FaultProxy):
    upload_method = "POST"

    def __init__(self, emulator, page_size=1000):
        super().__init__(emulator)
        self.page_size = page_size
        self.variables = {"STORAGE_EMULATOR_HOST": self.address}

    def error(self, status):
        body = {"error": {"code": status, "message": http.client.responses[status]}}
        return status, {"Content-Type": "application/json"}, json.dumps(body).encode()

    def carry_out(self, method, path, body, headers):
        url = urlsplit(path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        with self.lock:
            if query.get("ifGenerationMatch") == "0":
                name = json.loads(re.search(rb'"name": ("(?:[^"\\]|\\.)*")', body)[1])
                if self.forward("GET", f"{url.path.removeprefix('/upload')}/{quote(name, safe='')}")[0] == 200:
                    return self.error(412)
            status, headers, answer = self.forward(method, path, body, headers)
        if method == "GET" and url.path.endswith("/o") and status == 200:
            answer = json.dumps(self._page(json.loads(answer), query.get("pageToken"))).encode()
        return status, headers, answer

    def _page(self, listing, token):
        entries = [(item["name"], "items") for item in listing.get("items", [])]
        entries += [(prefix, "prefixes") for prefix in listing.get("prefixes", [])]
        if token is None and len(entries) > self.page_size:
            return {"nextPageToken": "after:"}  # the real service may answer with an empty page that is not the last
        entries = sorted(entry for entry in entries if entry[0] > (token or "").removeprefix("after:"))
        shown = entries[: self.page_size]
        return {
            "items": [{"name": name} for name, kind in shown if kind == "items"],
            "prefixes": [name for name, kind in shown if kind == "prefixes"],
            **({"nextPageToken": f"after:{shown[-1][0]}"} if len(shown) < len(entries) else {}),
        }


class S3Proxy(FaultProxy):
    """It passes requests on side by side, so the server itself decides who wins a race."""

    upload_method = "PUT"

    def __init__(self, server):
        super().__init__(server)
        self.variables = {"AWS_ENDPOINT_URL": self.address}

    def error(self, status, code=None, message=None):
        reason = http.client.responses[status]
        body = f"<Error><Code>{code or reason.replace(' ', '')}</Code><Message>{message or reason}</Message></Error>"
        return status, {"Content-Type": "application/xml"}, body.encode()

    def carry_out(self, method, path, body, headers):
        return self.forward(method, path, body, headers)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # boto3 waits for "100 Continue" before it uploads
    disable_nagle_algorithm = True

    def handle_request(self):
        proxy = self.server
        self.close_connection = True
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        fault = proxy.fault(self.command, self.path)
        proxy.injected[fault] += 1
        if fault == "stall":
            self.rfile.read(1)
        if fault in ("cut", "stall") or len(body) < length:
            return
        if isinstance(fault, int):
            status, headers, answer = proxy.error(fault)
        else:
            status, headers, answer = proxy.carry_out(self.command, self.path, body, dict(self.headers))
            with proxy.lock:
                proxy.requests += 1
                proxy.bytes += len(body) + len(answer)
        if fault == "lost":
            return
        self.send_response(status)
        for name, value in headers.items():
            if name.lower() not in ("connection", "content-length", "transfer-encoding", "server", "date"):
                self.send_header(name, value.replace(proxy.upstream, urlsplit(proxy.address).netloc))
        self.send_header("Connection", "close")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer[: len(answer) // 2] if fault == "half" else answer)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = handle_request

    def log_message(self, *arguments):
        pass
