"""Google's real client against a bucket that fails, through the fault proxy."""

import pytest
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import RefreshError, TransportError

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.runs import RunStore
from seedpod_core.store import open_store
from tests.core.runs.builders import (
    TRAIN,
    new_run,
)
from tests.core.store.proxy import FAULTS


def fail_once(fault, method):
    """A `proxy.fault` that spoils the next request for objects that has this HTTP method."""
    pending = [fault]

    def choose(request_method, path):
        if pending and request_method == method and "/o" in path:
            return pending.pop()
        return None

    return choose


@pytest.mark.parametrize("fault", FAULTS)
def test_each_operation_is_retried_after_each_fault(proxy, gcs_url, monkeypatch, fault):
    if fault == "stall":
        monkeypatch.setattr("seedpod_core.store.gcs.REQUEST_SECONDS", 0.5)
    store = open_store(gcs_url)
    data = bytes(range(256)) * 40
    operations = [
        ("POST", lambda: store.write("a/b", data), None),
        ("POST", lambda: store.create("c", data), True),
        ("GET", lambda: store.read("a/b"), data),
        ("GET", store.names, ["a/b", "c"]),
        ("GET", store.folders, ["a"]),
        ("DELETE", lambda: store.delete("c"), None),
    ]
    for method, operation, expected in operations:
        proxy.fault = fail_once(fault, method)
        assert operation() == expected
    assert store.names() == ["a/b"]
    assert proxy.injected[fault] == len(operations)


def test_a_retried_create_does_not_take_anothers_file_for_its_own(proxy, gcs_url):
    store = open_store(gcs_url)

    def another_gets_there_first(method, path):
        if method == "POST":
            proxy.fault = lambda method, path: None
            store.write("claim", b"theirs")
            return 503

    proxy.fault = another_gets_there_first
    assert not store.create("claim", b"ours")
    assert store.read("claim") == b"theirs"


@pytest.mark.parametrize(("status", "advice"), [(401, "gcloud auth"), (403, "access is denied.*storage.objectUser")])
def test_a_bucket_that_cannot_be_written_is_reported_at_the_start(proxy, gcs_url, status, advice):
    store = new_run(gcs_url)
    proxy.fault = lambda method, path: None if method == "GET" else status
    with pytest.raises(InputError, match=advice):
        store.begin_attempt(TRAIN, 0, {})


def test_a_missing_bucket_is_named(gcs_url):
    for use in (new_run, lambda url: RunStore(url).record()):
        with pytest.raises(InputError, match="there is no bucket no-such-bucket"):
            use("gs://no-such-bucket/run")


def test_unusable_credentials_are_explained(monkeypatch, tmp_path):
    monkeypatch.delenv("STORAGE_EMULATOR_HOST", raising=False)
    # With this set, Google's library looks nowhere else, so nothing is contacted.
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "missing.json"))
    with pytest.raises(InputError, match="gcloud auth application-default login"):
        RunStore("gs://bucket/run").exists()


@pytest.mark.parametrize("answered", [False, True])
def test_a_token_service_that_is_unreachable_is_waited_for_but_not_one_that_refuses(
    proxy, gcs_url, monkeypatch, answered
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


@pytest.mark.parametrize(("status", "retried"), [(408, True), (500, True), (504, True), (400, False), (501, False)])
def test_only_the_statuses_that_googles_client_calls_transient_are_retried(proxy, gcs_url, status, retried):
    store = open_store(gcs_url)
    proxy.fault = fail_once(status, "POST")
    if retried:
        store.write("a", b"1")
    else:
        with pytest.raises(SeedpodError, match=f"Cannot write .*{status}"):
            store.write("a", b"1")
    assert (proxy.injected[status], store.has("a")) == (1, retried)
