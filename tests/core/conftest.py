from contextlib import contextmanager

import pytest

from tests.core.store.proxy import GcsProxy, S3Proxy

_CLIENT_MODULES = ("seedpod_core.store.gcs", "seedpod_core.store.s3_client")


@pytest.fixture
def set_limit(monkeypatch):
    """Sets a limit of `store/bucket.py`, such as RETRY_SECONDS, for the clients of both clouds."""

    def set_for_each_client(name, value):
        for module in _CLIENT_MODULES:
            monkeypatch.setattr(f"{module}.{name}", value)

    return set_for_each_client


@contextmanager
def _in_front_of(url, proxy, monkeypatch, set_limit):
    set_limit("FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setattr("seedpod_core.runs.uploader._PAUSE_SECONDS", 0.02)
    for name, value in proxy.variables.items():
        monkeypatch.setenv(name, value)
    proxy.url = url
    with proxy:
        yield proxy


@pytest.fixture
def gcs_proxy(gcs_emulator, gcs_url, monkeypatch, set_limit):
    """Puts a fault proxy between the client and `gcs_url`, and shortens the pauses between retries."""
    with _in_front_of(gcs_url, GcsProxy(gcs_emulator), monkeypatch, set_limit) as proxy:
        yield proxy


@pytest.fixture
def s3_proxy(s3_server, s3_url, monkeypatch, set_limit):
    """The same for `s3_url`."""
    with _in_front_of(s3_url, S3Proxy(s3_server), monkeypatch, set_limit) as proxy:
        yield proxy


@pytest.fixture(params=["gcs", "s3"])
def proxy(request):
    """The fault proxy of each cloud. Its `url` is an empty store behind it."""
    return request.getfixturevalue(f"{request.param}_proxy")


@pytest.fixture(params=["folder", "gcs", "s3"])
def realistic_location(request, tmp_path):
    """An empty store of each kind. Google's has preconditions, and listings in pages of three."""
    if request.param == "folder":
        return str(tmp_path / "run")
    if request.param == "gcs":
        request.getfixturevalue("gcs_proxy").page_size = 3
    return request.getfixturevalue(f"{request.param}_url")
