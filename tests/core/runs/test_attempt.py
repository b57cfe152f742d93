"""What an attempt stores in the background."""

import errno
import os

import pytest

from seedpod_core.errors import SeedpodError
from seedpod_core.runs import RunStore
from tests.core.runs.builders import (
    TRAIN,
    eventually,
    files,
    new_run,
    save_steps,
    saved_steps,
    train,
    wait_for_uploads,
)


def test_metrics_arrive_while_the_run_is_going(tmp_path, monkeypatch):
    monkeypatch.setattr("seedpod_core.runs.attempt._MAX_FLUSH_SECONDS", 0.01)
    attempt = new_run(tmp_path).begin_attempt(TRAIN, 0, {})
    attempt.add_metrics({"step": 1})
    assert eventually(RunStore(tmp_path).metrics) == [{"step": 1}]
    attempt.close(None)


def test_a_full_disk_is_a_clear_error_that_damages_nothing(tmp_path, monkeypatch):
    store = new_run(tmp_path)
    attempt = store.begin_attempt(TRAIN, 0, {})
    save_steps(attempt, [1, 2])

    def full_for_large_files(descriptor):
        if os.fstat(descriptor).st_size > 50_000:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_for_large_files)
        attempt.save_checkpoint(3, files(3, size=100_000))
        wait_for_uploads(attempt)
    for use in (lambda: attempt.add_metrics({"step": 4}), lambda: attempt.close(None)):
        with pytest.raises(SeedpodError, match="the disk is full") as caught:
            use()
        assert caught.value.exit_status == 1
    assert not list(tmp_path.rglob(".seedpod-draft*"))
    assert store.load("latest")[1] == files(2)
    assert saved_steps(train(store, [3], resumed_from=2)) == [1, 2, 3]
