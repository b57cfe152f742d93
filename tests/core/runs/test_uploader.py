"""An attempt's uploads while the bucket fails or hangs."""

import random
import threading
import tracemalloc

import pytest

from seedpod_core.errors import SeedpodError
from seedpod_core.runs import RunStore
from seedpod_core.store import UnavailableError
from tests.core.runs.builders import (
    TRAIN,
    attempts_by_step,
    eventually,
    files,
    new_run,
    save_steps,
    saved_steps,
    train,
    wait_for_uploads,
)
from tests.core.store.proxy import FAULTS


@pytest.fixture
def short_retries(set_limit):
    set_limit("RETRY_SECONDS", 0.05)


def test_a_run_is_whole_after_a_fault_in_every_fourth_request(proxy):
    rng = random.Random(0)
    proxy.page_size = 4
    proxy.fault = lambda method, path: rng.choice(FAULTS[:-1]) if rng.random() < 0.25 else None
    store = train(new_run(proxy.url), range(1, 6), scores={1: 5})
    train(store, range(6, 9), resumed_from=5)
    assert saved_steps(store) == [1, 6, 7, 8]
    assert store.load("latest")[1] == files(8, attempt=2)
    assert list(attempts_by_step(store)) == list(range(1, 9))
    assert all(proxy.injected[fault] for fault in FAULTS[:-1])


def test_an_outage_takes_bounded_memory_and_loses_nothing_that_matters(proxy, short_retries, caplog):
    store = new_run(proxy.url)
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
    assert list(attempts_by_step(store)) == list(range(301))
    # A backlog of tiny files would keep the save at SIGTERM waiting.
    assert len(store.files.names("metrics/")) <= 5


def test_an_outage_that_does_not_end_stops_the_run(proxy, short_retries, monkeypatch):
    monkeypatch.setattr("seedpod_core.runs.uploader.LONGEST_OUTAGE_SECONDS", 0.2)
    attempt = new_run(proxy.url).begin_attempt(TRAIN, 0, {})
    proxy.fault = lambda method, path: "cut"
    save_steps(attempt, [1])
    with pytest.raises(SeedpodError, match="not answering"):
        attempt.add_metrics({"step": 2})
    with pytest.raises(UnavailableError):
        RunStore(proxy.url).exists()  # "absent" would start the run again from nothing


def test_a_backlog_beyond_the_limit_stops_the_run(proxy, short_retries, monkeypatch):
    monkeypatch.setattr("seedpod_core.runs.uploader.MAX_WAITING_BYTES", 1 << 20)
    attempt = new_run(proxy.url).begin_attempt(TRAIN, 0, {})
    proxy.fault = lambda method, path: 503
    with pytest.raises(SeedpodError, match="1 MiB are waiting"):
        for _ in range(10):
            attempt.add_events(bytes(1 << 19))
    proxy.fault = lambda method, path: None
    wait_for_uploads(attempt)
    attempt.close(None)


def test_closing_gives_up_on_time_when_the_storage_hangs(proxy):
    store = new_run(proxy.url)
    attempt = store.begin_attempt(TRAIN, 0, {})
    save_steps(attempt, [1])
    released = threading.Event()
    proxy.fault = lambda method, path: None if method == "GET" or released.wait(120) else 503
    attempt.add_metrics({"step": 2})
    attempt.save_checkpoint(2, files(2))
    with pytest.raises(SeedpodError, match=r"did not take the last uploads within 0\.1 s"):
        attempt.close(0.1)
    assert store.load("latest")[1] == files(1)
    released.set()
    wait_for_uploads(attempt)


def test_waiting_for_the_last_uploads_can_be_interrupted_and_taken_up_again(proxy):
    def heartbeat():
        raise KeyboardInterrupt

    store = new_run(proxy.url)
    attempt = store.begin_attempt(TRAIN, 0, {})
    proxy.fault = lambda method, path: 503
    attempt.save_checkpoint(1, files(1))
    with pytest.raises(KeyboardInterrupt):
        attempt.close(None, heartbeat)
    proxy.fault = lambda method, path: None
    attempt.close(120)
    assert saved_steps(store) == [1]


def test_access_that_is_lost_later_is_a_failure_and_not_bad_input(proxy):
    attempt = new_run(proxy.url).begin_attempt(TRAIN, 0, {})
    proxy.fault = lambda method, path: 403
    save_steps(attempt, [1])
    with pytest.raises(SeedpodError, match="access is denied") as caught:
        attempt.close(None)
    assert caught.value.exit_status == 1


def test_training_waits_for_a_checkpoint_only_while_the_store_keeps_up(proxy, monkeypatch):
    store = new_run(proxy.url)
    attempt = store.begin_attempt(TRAIN, 0, {})
    released = threading.Event()

    def save(step, wait_seconds):
        monkeypatch.setattr("seedpod_core.runs.uploader.UPLOAD_WAIT_SECONDS", wait_seconds)
        attempt.save_checkpoint(step, files(step))
        attempt.await_checkpoint()
        return RunStore(proxy.url).checkpoints()[-1].step

    assert save(1, wait_seconds=100) == 1
    proxy.fault = lambda method, path: None if method == "GET" or released.wait(120) else 503
    assert save(2, wait_seconds=0.01) == 1
    assert save(3, wait_seconds=1000) == 1
    released.set()
    wait_for_uploads(attempt)
    assert save(4, wait_seconds=100) == 4
    attempt.close(None)


def test_the_cost_of_a_checkpoint_does_not_grow_with_the_run(proxy):
    attempt = new_run(proxy.url).begin_attempt(TRAIN, 0, {})
    costs = []
    for start in range(100, 130, 10):
        before = proxy.requests, proxy.bytes
        save_steps(attempt, range(start, start + 10))
        costs.append((proxy.requests - before[0], proxy.bytes - before[1]))
    attempt.close(None)
    assert costs[2] == pytest.approx(costs[1], rel=0.02)
