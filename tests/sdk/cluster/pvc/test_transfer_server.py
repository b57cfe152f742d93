"""The transfer pod's program, on loopback."""

import socket
import threading
import time

import pytest

from seedpod.cluster.pvc import transfer_server


@pytest.fixture
def server():
    with transfer_server.TransferServer(0) as server:
        server.timeout = 0.01
        yield server


def upload(folder):
    request = {"folder": str(folder), "method": "write", "arguments": ["file"]}
    return b"".join(transfer_server.encode(request, [b"0123456789"]))


def test_an_upload_that_is_cut_short_stores_nothing(server, tmp_path):
    with socket.create_connection(server.server_address) as client:
        client.sendall(upload(tmp_path)[:-1])
        client.shutdown(socket.SHUT_WR)
        server.handle_request()
        assert client.recv(1) == b""
    assert not list(tmp_path.iterdir())


def test_it_exits_when_idle_but_not_during_a_slow_upload(server, tmp_path):
    with socket.create_connection(server.server_address) as client:
        client.sendall(upload(tmp_path)[:-1])
        while not server.busy:
            server.handle_request()
        serving = threading.Thread(target=server.serve_until_idle, args=(0,))
        serving.start()
        time.sleep(0.1)
        assert serving.is_alive()
        client.sendall(upload(tmp_path)[-1:])
        transfer_server.decode(client.makefile("rb"))
        serving.join(60)
    assert not serving.is_alive()
    assert (tmp_path / "file").read_bytes() == b"0123456789"
