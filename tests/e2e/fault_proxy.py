"""Stands between an operator on this machine and the real API server, and breaks things on request."""

import json
import os
import socket
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from tests.e2e.clusters import eventually

_REQUESTS = "seedpod_api_requests_total"


class FaultProxy(ThreadingHTTPServer):
    """`fault(method, path)` returns an HTTP status to answer with, "silence", "expired", or None to pass it on."""

    daemon_threads = True

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.api = api
        self.fault = lambda method, path: None
        self.injected = Counter()
        self.writes = 0
        self.closing = threading.Event()

    def handle_error(self, *_):
        """The tests kill the other end of these connections."""


class RelayHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, chunks):
        self.send_response(status)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Retry-After", "1")
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def silence(self):
        self.server.closing.wait()
        yield b"\n"

    def relay(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = proxy.fault(self.command, self.path)
        proxy.injected[fault] += 1
        if self.command != "GET" and "/leases" not in self.path:
            proxy.writes += 1
        if fault == "silence":
            return self.answer(200, self.silence())
        if fault == "expired":
            event = {"type": "ERROR", "object": {"code": 410, "message": "too old resource version"}}
            return self.answer(200, [json.dumps(event).encode() + b"\n"])
        if fault:
            return self.answer(fault, [json.dumps({"message": f"injected {fault}"}).encode()])
        client = proxy.api.client
        headers = {key: self.headers[key] for key in ("Accept", "Content-Type")}
        headers |= {each["key"]: each["value"] for each in client.configuration.auth_settings().values()}
        url, pool = client.configuration.host + self.path, client.rest_client.pool_manager
        response = pool.request(self.command, url, body=body or None, headers=headers, preload_content=False)
        self.answer(response.status, response.stream(65536))

    do_GET = do_POST = do_PUT = do_DELETE = relay


@contextmanager
def fault_proxy(api, folder):
    """Yields the proxy, with `kubeconfig` as the path of a file that points at it."""
    proxy = FaultProxy(api)
    config = {"apiVersion": "v1", "kind": "Config", "current-context": "proxy", "users": []}
    config["clusters"] = [{"name": "proxy", "cluster": {"server": f"http://127.0.0.1:{proxy.server_port}"}}]
    config["contexts"] = [{"name": "proxy", "context": {"cluster": "proxy"}}]
    proxy.kubeconfig = folder / "proxy.kubeconfig"
    proxy.kubeconfig.write_text(json.dumps(config))
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    try:
        yield proxy
    finally:
        proxy.closing.set()
        proxy.shutdown()
        proxy.server_close()


class LocalOperator:
    """The operator as a process of this machine."""

    def __init__(self, kubeconfig, namespace, **settings):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        settings = {"namespace": namespace, "backend": "job", "http_port": self.port, **settings}
        variables = {f"SEEDPOD_{name.upper()}": str(value) for name, value in settings.items()}
        self._environment = os.environ | variables | {"KUBECONFIG": str(kubeconfig)}
        self.start()

    def start(self):
        self.process = subprocess.Popen([sys.executable, "-m", "seedpod_operator"], env=self._environment)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def get(self, path):
        """The status and text of one of its endpoints. The status is 0 while it does not listen."""
        with suppress(urllib3.exceptions.HTTPError):
            response = urllib3.request("GET", f"http://127.0.0.1:{self.port}{path}", retries=False, timeout=30)
            return response.status, response.data.decode()
        return 0, ""

    def requests(self):
        """How many requests of each HTTP method it has made, apart from those for its Lease."""
        samples = [
            each for family in text_string_to_metric_families(self.get("/metrics")[1]) for each in family.samples
        ]
        return Counter({each.labels["method"]: int(each.value) for each in samples if each.name == _REQUESTS})

    def writes(self):
        requests = self.requests()
        return requests.total() - requests["GET"]

    def is_leader(self):
        return "seedpod_leader 1.0" in self.get("/metrics")[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


def leader_and_standby(one, two):
    """Two operators in that order, once both are ready and just one of them leads."""
    eventually(lambda: one.get("/readyz")[0] == two.get("/readyz")[0] == 200, "both operators", pause=0.1)
    eventually(lambda: one.is_leader() != two.is_leader(), "a leader", pause=0.1)
    return (one, two) if one.is_leader() else (two, one)
