"""The real client, through the fault proxy."""

import random
import threading
import tracemalloc

import pytest
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import RefreshError, TransportError

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.runs import RunStore
from seedpod_core.store import UnavailableError, open_store
from tests.core.runs.builders import TRAIN, advance, authors, eventually, files, new_run, saved_steps, stored, train
from tests.core.store.proxy import FAULTS


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("seedpod_core.store.gcs.RETRY_SECONDS", 0.05)


def first(count, fault, method=None):
    """Spoil the next `count` requests."""
    left = iter(range(count))
    return lambda asked, path: (
        fault if method in (None, asked) and "/o" in path and next(left, None) is not None else None
    )


@pytest.mark.parametrize("fault", FAULTS)
def test_each_operation_outlasts_each_fault(proxy, gcs_url, monkeypatch, fault):
    if fault == "stall":
        monkeypatch.setattr("seedpod_core.store.gcs.REQUEST_SECONDS", 0.5)
    place, data = open_store(gcs_url), bytes(range(256)) * 40
    operations = [
        ("POST", lambda: place.write("a/b", data), None),
        ("POST", lambda: place.create("c", data), True),
        ("GET", lambda: place.read("a/b"), data),
        ("GET", place.names, ["a/b", "c"]),
        ("GET", place.folders, ["a"]),
        ("DELETE", lambda: place.delete("c"), None),
    ]
    for method, operation, expected in operations:
        proxy.fault = first(1, fault, method)
        assert operation() == expected
    assert place.names() == ["a/b"]
    assert proxy.injected[fault] == len(operations)


def test_a_retried_create_does_not_take_anothers_file_for_its_own(proxy, gcs_url):
    place = open_store(gcs_url)

    def another_gets_there_first(method, path):
        if method == "POST":
            proxy.fault = lambda method, path: None
            place.write("claim", b"theirs")
            return 503

    proxy.fault = another_gets_there_first
    assert not place.create("claim", b"ours")
    assert place.read("claim") == b"theirs"


def test_a_run_is_whole_after_a_fault_in_every_fourth_request(proxy, gcs_url):
    dice = random.Random(0)
    proxy.page_size = 4
    proxy.fault = lambda method, path: dice.choice(FAULTS[:-1]) if dice.random() < 0.25 else None
    store = train(new_run(gcs_url), range(1, 6), scores={1: 5})
    train(store, range(6, 9), resumed_from=5)
    assert saved_steps(store) == [1, 6, 7, 8]
    assert store.load("latest")[1] == files(8, attempt=2)
    assert list(authors(store)) == list(range(1, 9))
    assert all(proxy.injected[fault] for fault in FAULTS[:-1])


def test_an_outage_takes_bounded_memory_and_loses_nothing_that_matters(proxy, gcs_url, impatient, caplog):
    store = new_run(gcs_url)
    attempt = store.begin_attempt(TRAIN, 0, {})
    proxy.fault = lambda method, path: 503
    attempt.add_metrics({"step": 0, "attempt": 1})
    eventually(lambda: "Training goes on" in caplog.text)
    tracemalloc.start()
    for step in range(1, 301):
        attempt.add_metrics({"step": step, "attempt": 1})
        attempt.save_checkpoint(step, files(step, size=1 << 20), score=-abs(step - 70), pinned=step == 30)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 << 20
    proxy.fault = lambda method, path: None
    attempt.close(None)
    assert saved_steps(store) == [30, 70, 300]
    assert list(authors(store)) == list(range(301))
    # A backlog of tiny files would keep the save at SIGTERM waiting.
    assert len(store.files.names("metrics/")) <= 5


def test_an_outage_that_does_not_end_stops_the_run(proxy, gcs_url, impatient, monkeypatch):
    monkeypatch.setattr("seedpod_core.runs.uploader.LONGEST_OUTAGE_SECONDS", 0.2)
    attempt = new_run(gcs_url).begin_attempt(TRAIN, 0, {})
    proxy.fault = lambda method, path: "cut"
    advance(attempt, [1])
    with pytest.raises(SeedpodError, match="not answering"):
        attempt.add_metrics({"step": 2})
    with pytest.raises(UnavailableError):
        RunStore(gcs_url).exists()  # "absent" would start the run again from nothing


def test_a_backlog_beyond_the_limit_stops_the_run(proxy, gcs_url, impatient, monkeypatch):
    monkeypatch.setattr("seedpod_core.runs.uploader.MOST_WAITING_BYTES", 1 << 20)
    attempt = new_run(gcs_url).begin_attempt(TRAIN, 0, {})
    proxy.fault = lambda method, path: 503
    with pytest.raises(SeedpodError, match="1 MiB are waiting"):
        for _ in range(10):
            attempt.add_events(bytes(1 << 19))
    proxy.fault = lambda method, path: None
    stored(attempt)
    attempt.close(None)


def test_closing_gives_up_on_time_when_the_storage_hangs(proxy, gcs_url):
    store = new_run(gcs_url)
    attempt = store.begin_attempt(TRAIN, 0, {})
    advance(attempt, [1])
    released = threading.Event()
    proxy.fault = lambda method, path: None if method == "GET" or released.wait(120) else 503
    attempt.add_metrics({"step": 2})
    attempt.save_checkpoint(2, files(2))
    with pytest.raises(SeedpodError, match=r"did not take the last uploads within 0\.1 s"):
        attempt.close(0.1)
    assert store.load("latest")[1] == files(1)
    released.set()
    stored(attempt)


def test_waiting_for_the_last_uploads_can_be_interrupted_and_taken_up_again(proxy, gcs_url):
    def heartbeat():
        raise KeyboardInterrupt

    store = new_run(gcs_url)
    attempt = store.begin_attempt(TRAIN, 0, {})
    proxy.fault = lambda method, path: 503
    attempt.save_checkpoint(1, files(1))
    with pytest.raises(KeyboardInterrupt):
        attempt.close(None, heartbeat)
    proxy.fault = lambda method, path: None
    attempt.close(120)
    assert saved_steps(store) == [1]


@pytest.mark.parametrize(("status", "advice"), [(401, "gcloud auth"), (403, "access is denied.*storage.objectUser")])
def test_a_bucket_that_cannot_be_written_is_reported_at_the_start(proxy, gcs_url, status, advice):
    store = new_run(gcs_url)
    proxy.fault = lambda method, path: None if method == "GET" else status
    with pytest.raises(InputError, match=advice):
        store.begin_attempt(TRAIN, 0, {})


def test_access_that_is_lost_later_is_a_failure_and_not_bad_input(proxy, gcs_url):
    attempt = new_run(gcs_url).begin_attempt(TRAIN, 0, {})
    proxy.fault = lambda method, path: 403
    advance(attempt, [1])
    with pytest.raises(SeedpodError, match="access is denied") as caught:
        attempt.close(None)
    assert caught.value.exit_status == 1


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
def test_a_token_service_that_is_away_is_waited_for_but_not_one_that_refuses(proxy, gcs_url, monkeypatch, answered):
    cause = TransportError("no token", *["its response"] * answered)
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


def test_training_waits_for_a_checkpoint_only_while_the_store_keeps_up(proxy, gcs_url, monkeypatch):
    store = new_run(gcs_url)
    attempt, released = store.begin_attempt(TRAIN, 0, {}), threading.Event()

    def save(step, patience):
        monkeypatch.setattr("seedpod_core.runs.uploader.PATIENCE_SECONDS", patience)
        attempt.save_checkpoint(step, files(step))
        attempt.await_checkpoint()
        return RunStore(gcs_url).checkpoints()[-1].step

    assert save(1, patience=100) == 1
    proxy.fault = lambda method, path: None if method == "GET" or released.wait(120) else 503
    assert save(2, patience=0.01) == 1
    assert save(3, patience=1000) == 1
    released.set()
    stored(attempt)
    assert save(4, patience=100) == 4
    attempt.close(None)


def test_the_cost_of_a_checkpoint_does_not_grow_with_the_run(proxy, gcs_url):
    attempt = new_run(gcs_url).begin_attempt(TRAIN, 0, {})
    costs = []
    for start in range(100, 130, 10):
        before = proxy.requests, proxy.bytes
        advance(attempt, range(start, start + 10))
        costs.append((proxy.requests - before[0], proxy.bytes - before[1]))
    attempt.close(None)
    assert costs[2] == pytest.approx(costs[1], rel=0.02)
