"""Each cloud's real client against a bucket that fails, through the fault proxy."""

import pytest

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.runs import RunStore
from seedpod_core.store import open_store
from seedpod_core.writing import DRAFT_PREFIX
from tests.core.runs.builders import TRAIN, new_run
from tests.core.store.proxy import FAULTS
from tests.gcs import BUCKET


def fail_once(fault, method):
    """A `proxy.fault` that spoils the next request for objects that has this HTTP method."""
    pending = [fault]

    def choose(request_method, path):
        is_for_objects = "/o" in path or path.startswith(f"/{BUCKET}")
        if pending and request_method == method and is_for_objects and DRAFT_PREFIX not in path:
            return pending.pop()
        return None

    return choose


@pytest.mark.parametrize("fault", FAULTS)
def test_each_operation_is_retried_after_each_fault(proxy, set_limit, fault):
    if fault == "stall":
        set_limit("REQUEST_SECONDS", 0.5)
    store = open_store(proxy.url)
    data = bytes(range(256)) * 40
    operations = [
        (proxy.upload_method, lambda: store.write("a/b", data), None),
        (proxy.upload_method, lambda: store.create("c", data), True),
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


def test_a_retried_create_does_not_take_anothers_file_for_its_own(proxy):
    store = open_store(proxy.url)

    def another_gets_there_first(method, path):
        if method == proxy.upload_method and DRAFT_PREFIX not in path:
            proxy.fault = lambda method, path: None
            store.write("claim", b"theirs")
            return 503

    proxy.fault = another_gets_there_first
    assert not store.create("claim", b"ours")
    assert store.read("claim") == b"theirs"


@pytest.mark.parametrize(("status", "advice"), [(401, "gcloud auth|AWS_PROFILE"), (403, "objectUser|s3:PutObject")])
def test_a_bucket_that_cannot_be_written_is_reported_at_the_start(proxy, status, advice):
    store = new_run(proxy.url)
    proxy.fault = lambda method, path: None if method == "GET" else status
    with pytest.raises(InputError, match=advice):
        store.begin_attempt(TRAIN, 0, {})


def test_a_missing_bucket_is_named(proxy):
    for use in (new_run, lambda url: RunStore(url).record()):
        with pytest.raises(InputError, match="there is no bucket no-such-bucket"):
            use(proxy.url.replace(BUCKET, "no-such-bucket"))


@pytest.mark.parametrize(("status", "retried"), [(408, True), (500, True), (504, True), (400, False), (501, False)])
def test_only_the_transient_statuses_are_retried(proxy, status, retried):
    store = open_store(proxy.url)
    proxy.fault = fail_once(status, proxy.upload_method)
    if retried:
        store.write("a", b"1")
    else:
        with pytest.raises(SeedpodError, match=f"Cannot write .*{status}"):
            store.write("a", b"1")
    assert (proxy.injected[status], store.has("a")) == (1, retried)
