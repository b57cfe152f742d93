import json
import math
import shutil

import numpy as np
import pytest

from seedpod_core.errors import InputError
from seedpod_core.orders import Outcome, RunLabels
from seedpod_core.runs import Checkpoint, Parent, RunStore
from tests.core.runs.builders import (
    TRAIN,
    attempts_by_step,
    files,
    new_run,
    saved_steps,
    train,
    truncate,
)


def test_a_run_gives_back_all_that_was_put_in(realistic_location):
    labels, parent = RunLabels(study="s", run="r", configuration="c"), Parent(run="gs://a/b", step=3)
    store = new_run(realistic_location, labels=labels, parent=parent)
    longer = TRAIN.model_copy(update={"steps": 2_000_000})
    attempt = store.begin_attempt(longer, 0, {"commit": "abc"})
    attempt.log("héllo")
    attempt.add_metrics({"step": np.int64(5), "train/return": np.float32(1.5), "ppo/kl": math.nan})
    attempt.add_metrics({"step": 5, "eval/score": 2.0})
    attempt.save_checkpoint(5, files(5))
    attempt.save_checkpoint(5, files(5), score=2.0, pinned=True)
    attempt.save_result(4, Outcome(status="complete", step=5, score=2.0))
    attempt.close(None)
    store.save_render("best.mp4", b"video")

    again = RunStore(realistic_location)
    record = again.record()
    assert (record.train, record.labels, record.parent, record.provenance) == (
        longer,
        labels,
        parent,
        {"commit": "abc"},
    )
    assert again.metrics() == [{"step": 5, "train/return": 1.5, "eval/score": 2.0}]
    assert (again.metrics(having="eval/score"), again.metrics(having="score")) == ([{"step": 5, "eval/score": 2.0}], [])
    assert again.load("latest") == (Checkpoint(5, 1, 2.0, True), files(5))
    assert again.load("5", ["policy.npz"])[1] == {"policy.npz": b"policy 5 1"}
    assert (again.result(4).score, again.result(5)) == (2.0, None)
    assert again.logs() == "héllo\n"
    assert again.files.read_many(again.renders()) == [b"video"]


def test_a_damaged_attempt_record_or_metrics_chunk_loses_nothing_else(tmp_path, caplog):
    train(train(new_run(tmp_path), [1, 2], scores={1: 5}), [3], resumed_from=2)
    truncate(tmp_path / "attempts/0002.json")
    truncate(min((tmp_path / "metrics").iterdir()))
    store = train(RunStore(tmp_path), [4, 5], resumed_from=3)
    assert saved_steps(store) == [1, 3, 4, 5]
    assert attempts_by_step(store) == {2: 1, 3: 2, 4: 3, 5: 3}
    assert "some metrics are missing" in caplog.text


@pytest.mark.parametrize(
    ("lost", "message"),
    [
        ("run.json", r"run\.json is missing.*Restore it from a copy"),
        ("checkpoints/*/manifest.json", r"03-0002-\d+/manifest\.json is missing.*Restore the manifests"),
        ("checkpoints/*/*", "checkpoints has lost its files"),
        ("**/*.json", r"run\.json is missing"),
    ],
)
def test_a_run_that_has_lost_files_does_not_start_again_from_nothing(tmp_path, lost, message):
    train(train(new_run(tmp_path), [1, 2]), [3], resumed_from=2)
    for path in tmp_path.glob(lost):
        path.unlink()
    with pytest.raises(InputError, match=message):
        RunStore(tmp_path).check_nothing_is_lost()
    with pytest.raises(InputError, match=message):
        RunStore(tmp_path).load("latest")


def test_a_run_that_has_lost_its_attempts_resumes_and_overwrites_nothing(tmp_path):
    train(train(new_run(tmp_path), [1, 2], scores={1: 5}), [3], resumed_from=2)
    shutil.rmtree(tmp_path / "attempts")
    assert attempts_by_step(RunStore(tmp_path)) == {1: 1, 2: 1, 3: 2}
    store = train(RunStore(tmp_path), [4], resumed_from=3)
    assert attempts_by_step(store) == {1: 1, 2: 1, 3: 2, 4: 3}
    assert saved_steps(store) == [1, 2, 3, 4]


def test_what_is_not_a_run_is_refused_with_the_reason(tmp_path):
    with pytest.raises(InputError, match="is not a run"):
        RunStore(tmp_path).record()
    with pytest.raises(InputError, match="no checkpoint yet"):
        new_run(tmp_path / "runs/first").load("best")
    (tmp_path / "study.json").write_text("{}")
    with pytest.raises(InputError, match=r"is a study's output.*runs/first"):
        RunStore(tmp_path).load("best")
    with pytest.raises(InputError, match="is a study's output"):
        new_run(tmp_path)


@pytest.mark.parametrize("text", ["", "[]", "{", json.dumps({"format": "1"}), json.dumps({"format": 1}), "[" * 100_000])
def test_a_damaged_record_is_bad_input(tmp_path, text):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(InputError, match="is damaged"):
        RunStore(tmp_path).record()


def test_a_setting_of_a_later_release_is_named_and_hides_no_checkpoint(tmp_path, caplog):
    train(train(new_run(tmp_path), [1, 2, 3]), [2], resumed_from=1)
    path = tmp_path / "attempts/0002.json"
    path.write_text(path.read_text().replace('"task"', '"quantum": 1, "task"'))
    with pytest.raises(InputError, match=r"from a seedpod newer than .* train\.quantum: unknown key"):
        RunStore(tmp_path).record()
    assert RunStore(tmp_path).load("latest")[1] == files(2, attempt=2)
