"""The API wrapper and the watches, against a server on this machine that misbehaves."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from seedpod_core.errors import InputError
from seedpod_operator.kube.api import Api, ApiError
from seedpod_operator.kube.kinds import POD


class ScriptedHandler(BaseHTTPRequestHandler):
    """Gives the server's `answers` in turn. A body of bytes is sent as it is, and one of None never comes."""

    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Authorization"]))
        status, body = self.server.answers.pop(0)
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        if body is None:
            self.server.closing.wait(30)
        elif isinstance(body, bytes):
            self.wfile.write(body)
        else:
            self.wfile.write(json.dumps(body).encode() + b"\n")

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedHandler) as server:
        server.seen = []
        server.closing = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def api(server, tmp_path):
    config = {"current-context": "c", "users": [{"name": "u", "user": {"token": "made-up"}}]}
    config["clusters"] = [{"name": "k", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}]
    config["contexts"] = [{"name": "c", "context": {"cluster": "k", "user": "u", "namespace": "mine"}}]
    (tmp_path / "config").write_text(json.dumps(config))
    return Api.connect(str(tmp_path / "config"))


def test_it_sends_the_token_waits_out_throttling_and_follows_pages(server, api):
    pages = [{"items": [{"n": 1}], "metadata": {"continue": "more"}}, {"items": [{"n": 2}], "metadata": {}}]
    server.answers = [(429, {"message": "slow down"}), (200, pages[0]), (200, pages[1])]
    assert [(pod["kind"], pod["n"]) for pod in api.list(POD, api.namespace, {"a": "b"})] == [("Pod", 1), ("Pod", 2)]
    path = "/api/v1/namespaces/mine/pods?labelSelector=a%3Db&limit=200&continue=more"
    assert server.seen[-1] == (path, "Bearer made-up")


def test_refusals_carry_their_status_and_the_servers_words(server, api):
    expired = {"type": "ERROR", "object": {"code": 410, "message": "too old"}}
    server.answers = [(404, {"message": "no"}), (403, {"message": "pods is forbidden"}), (200, expired)]
    assert api.get(POD, "n", "p") is None
    with pytest.raises(ApiError, match="pods is forbidden") as refused:
        api.get(POD, "n", "p")
    with pytest.raises(ApiError, match="too old") as gone:
        list(api.watch(POD, "n", "1"))
    assert (refused.value.status, gone.value.status) == (403, 410)


def test_a_log_keeps_its_empty_long_and_unfinished_lines(server, api):
    long_line = "\N{SEEDLING}" * 50_000
    server.answers = [(200, f"first\n\n{long_line}\nlast".encode())]
    assert list(api.log("n", "p")) == ["first", "", long_line, "last"]


def test_a_silent_stream_is_an_error(server, api):
    server.answers = [(200, None)]
    with pytest.raises(ApiError, match="did not answer"):
        list(api.log("n", "p", silence=0.2))


def test_no_cluster_is_bad_input():
    with pytest.raises(InputError, match="KUBECONFIG"):
        Api.connect()
