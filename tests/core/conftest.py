import pytest

from tests.core.store.proxy import FaultProxy


@pytest.fixture
def proxy(gcs_emulator, gcs_url, monkeypatch):
    """Puts the fault proxy between the client and `gcs_url`, and shortens the pauses between retries."""
    monkeypatch.setattr("seedpod_core.store.gcs.FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setattr("seedpod_core.runs.uploader._PAUSE_SECONDS", 0.02)
    with FaultProxy(gcs_emulator) as server:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", server.address)
        yield server


@pytest.fixture(params=["folder", "bucket"])
def realistic_location(request, tmp_path):
    """An empty store of each kind, the bucket with preconditions and with listings in pages of three."""
    if request.param == "folder":
        return str(tmp_path / "run")
    request.getfixturevalue("proxy").page_size = 3
    return request.getfixturevalue("gcs_url")
