"""What is special to Google's client when it cannot get credentials."""

import pytest
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import RefreshError, TransportError

from seedpod_core.errors import InputError
from seedpod_core.runs import RunStore
from seedpod_core.store import open_store


def test_unusable_credentials_are_explained(monkeypatch, tmp_path):
    monkeypatch.delenv("STORAGE_EMULATOR_HOST", raising=False)
    # With this set, Google's library looks nowhere else, so nothing is contacted.
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "missing.json"))
    with pytest.raises(InputError, match="gcloud auth application-default login"):
        RunStore("gs://bucket/run").exists()


@pytest.mark.parametrize("answered", [False, True])
def test_a_token_service_that_is_unreachable_is_waited_for_but_not_one_that_refuses(
    gcs_proxy, gcs_url, monkeypatch, answered
):
    cause = TransportError("no token", "its response") if answered else TransportError("no token")
    failures = [cause] * 3

    def renew(*_):  # fails as the credentials of Workload Identity do
        if failures:
            raise RefreshError(cause) from failures.pop()

    monkeypatch.setattr(AnonymousCredentials, "before_request", renew)
    if answered:
        with pytest.raises(InputError, match="no valid Google credentials"):
            open_store(gcs_url).write("a", b"")
    else:
        open_store(gcs_url).write("a", b"")
        assert (failures, open_store(gcs_url).names()) == ([], ["a"])
