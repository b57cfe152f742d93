"""Fixtures for tests that use the real storage client against an emulator on loopback."""

import logging
import socket
import uuid

import pytest

BUCKET = "seedpod-tests"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def start_emulator():
    """An emulator in this process that holds one empty bucket, and its address."""
    from gcp_storage_emulator.server import create_server

    logging.getLogger("gcp_storage_emulator").setLevel(logging.CRITICAL)  # it logs every 404 as an error
    port = free_port()
    server = create_server("127.0.0.1", port, in_memory=True, default_bucket=BUCKET)
    # The emulator dumps its whole index at each write, for a restart that never comes. Writes would slow down.
    server._storage._write_config_to_file = lambda: None
    server.start()
    return server, f"http://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def gcs_emulator():
    """The emulator's address, for STORAGE_EMULATOR_HOST."""
    server, address = start_emulator()
    yield address
    server.stop()


@pytest.fixture
def gcs_url(gcs_emulator, monkeypatch):
    """An empty gs:// store, which this process and its children reach through the emulator."""
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", gcs_emulator)
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    return f"gs://{BUCKET}/{uuid.uuid4().hex[:12]}"


@pytest.fixture(params=["folder", "gcs", "s3"])
def location(request, tmp_path):
    """An empty store of each kind."""
    return str(tmp_path / "run") if request.param == "folder" else request.getfixturevalue(f"{request.param}_url")
