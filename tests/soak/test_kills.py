"""The short form of `make soak`."""

import random
import signal

import pytest

from seedpod_core.runs import RunStore
from tests.core.runs.builders import eventually
from tests.gcs import BUCKET
from tests.soak.kills import SAC, checked_steps, finish, kill_once, kill_repeatedly, saved_step
from tests.soak.trainers import Trainer


def test_a_run_survives_sigkills(realistic_location, tmp_path):
    rng = random.Random(0)
    for moment in ("storing", "training", "starting", "storing"):
        kill_once(realistic_location, tmp_path, moment, rng)
    finish(realistic_location, tmp_path)


def test_a_replay_buffer_survives_sigkills(tmp_path):
    kills = kill_repeatedly(str(tmp_path / "run"), tmp_path, 3, seed=0, case=SAC)
    assert {kill.moment for kill in kills} == {"training", "storing"}


def test_training_goes_on_through_an_outage_and_saves_at_sigterm(proxy, tmp_path):
    with Trainer(proxy.url, tmp_path, pause=0.01) as trainer:
        trainer.wait_for_updates(1)
        proxy.fault = lambda method, path: 503
        trainer.wait_for_updates(len(trainer.steps()) + 50)
        eventually(lambda: proxy.injected[503])
        proxy.fault = lambda method, path: None
        assert trainer.end(signal.SIGTERM) == 143, trainer.log
    assert checked_steps(proxy.url, 0)[-1] == saved_step(proxy.url) == trainer.steps()[-1]


@pytest.mark.parametrize(("bucket", "message"), [(BUCKET, "access is denied"), ("missing", "no bucket missing")])
def test_a_bucket_that_cannot_be_used_is_reported_before_training(proxy, tmp_path, bucket, message):
    proxy.fault = lambda method, path: None if bucket != BUCKET or method == "GET" else 403
    with Trainer(proxy.url.replace(BUCKET, bucket), tmp_path) as trainer:
        assert trainer.end() == 2
    assert message in trainer.log
    assert "Traceback" not in trainer.log
    assert trainer.steps() == []


@pytest.mark.parametrize("store", ["folder", "s3"])
def test_a_second_trainer_takes_the_run_over_from_the_first(tmp_path, request, store):
    run = str(tmp_path / "run") if store == "folder" else request.getfixturevalue("s3_url")
    (tmp_path / "second").mkdir()
    with Trainer(run, tmp_path) as first:
        eventually(lambda: RunStore(run).checkpoints() or not first.alive, 280)
        with Trainer(run, tmp_path / "second") as second:
            assert first.end() == 1
            second.wait_for_updates(3)
            assert second.end(signal.SIGTERM) == 143, second.log
    assert "Another trainer has taken over" in first.log
    assert checked_steps(run, 0)[-1] == saved_step(run) == second.steps()[-1]
