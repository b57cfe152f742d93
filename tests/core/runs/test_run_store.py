import errno
import json
import math
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.orders import Outcome, RunLabels
from seedpod_core.runs import Checkpoint, Parent, RunStore
from seedpod_core.spec.train import TrainSpec
from tests.core.runs.builders import TRAIN, advance, authors, eventually, files, new_run, saved_steps, stored, train


def test_a_run_gives_back_all_that_was_put_in(faithful_location):
    labels, parent = RunLabels(study="s", run="r", configuration="c"), Parent(run="gs://a/b", step=3)
    store = new_run(faithful_location, labels=labels, parent=parent)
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

    again = RunStore(faithful_location)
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


def test_metrics_arrive_while_the_run_is_going(tmp_path, monkeypatch):
    monkeypatch.setattr("seedpod_core.runs.attempt._FLUSH_SECONDS", (0.01, 0.01))
    attempt = new_run(tmp_path).begin_attempt(TRAIN, 0, {})
    attempt.add_metrics({"step": 1})
    assert eventually(RunStore(tmp_path).metrics) == [{"step": 1}]
    attempt.close(None)


@pytest.mark.parametrize(("goal", "best"), [("maximize", 2), ("minimize", 4)])
def test_pruning_keeps_the_newest_the_best_the_pinned_and_the_parents(tmp_path, goal, best):
    store = new_run(tmp_path, TrainSpec.parse({"task": "x", "evaluation": {"goal": goal}}))
    attempt = store.begin_attempt(store.record().train, 0, {})
    advance(attempt, range(1, 7), scores={1: 0, 2: 9, 3: math.nan, 4: -9}, pinned={5})
    RunStore(tmp_path).pin(6)
    advance(attempt, range(7, 13), scores={12: 1})
    attempt.close(None)
    assert saved_steps(store) == [best, 5, 6, 10, 11, 12]
    assert store.load("best")[0].step == best
    assert len([path for path in (tmp_path / "checkpoints").iterdir() if path.is_dir()]) == 6


def test_saving_a_step_again_keeps_its_score_and_pin(tmp_path):
    store = train(new_run(tmp_path), [1], scores={1: 7}, pinned={1})
    train(store, [1, 2, 3, 4, 5], resumed_from=1)
    assert store.load("best")[0] == Checkpoint(1, 2, 7, True)


def _cut(path):
    path.write_bytes(path.read_bytes()[:5])


@pytest.mark.parametrize("name", ["policy.npz", "learner.npz", "manifest.json"])
@pytest.mark.parametrize("damage", [_cut, lambda path: path.write_bytes(path.read_bytes().upper())])
def test_a_damaged_newest_checkpoint_falls_back_and_the_run_goes_on(tmp_path, caplog, name, damage):
    train(new_run(tmp_path), [1, 2, 3], scores={1: 1, 3: 5})
    damage(next(tmp_path.glob(f"checkpoints/*03-0001-*/{name}")))
    store = RunStore(tmp_path)
    assert store.load("latest") == (Checkpoint(2, 1), files(2))
    assert "is damaged" in caplog.text
    assert store.load("best")[0].step == 1
    train(store, [3, 4], resumed_from=2)
    assert store.load(3)[1] == files(3, attempt=2)
    assert authors(store) == {1: 1, 2: 1, 3: 2, 4: 2}


def test_a_step_asked_for_by_number_is_never_replaced_by_another(tmp_path):
    store = train(new_run(tmp_path), [1, 2])
    next(tmp_path.glob("checkpoints/*02-0001-*/policy.npz")).unlink()
    with pytest.raises(SeedpodError, match=r"The checkpoint at step 2 .* is damaged"):
        store.load(2)
    with pytest.raises(InputError, match=r"no checkpoint at step 7\. It has: 1, 2"):
        store.load(7)
    with pytest.raises(InputError, match="not latest, best or a step"):
        store.load("newest")


def test_a_checkpoint_without_its_manifest_does_not_count_and_is_cleared_away(tmp_path, caplog):
    store = train(new_run(tmp_path), [1, 2])
    next(tmp_path.glob("checkpoints/*02-0001-*/manifest.json")).unlink()
    next(tmp_path.glob("checkpoints/*02-0001-*")).joinpath(".seedpod-draft-1").touch()
    (tmp_path / "checkpoints/000000000002-0001-99").mkdir()
    assert store.load("latest")[0].step == 1
    train(store, [3], resumed_from=1)
    assert not list(tmp_path.glob("checkpoints/*02-0001-*"))
    assert not caplog.text


def test_a_manifest_cannot_name_a_file_outside_its_checkpoint(tmp_path, caplog):
    train(new_run(tmp_path), [1, 2])
    path = next(tmp_path.glob("checkpoints/*02-0001-*/manifest.json"))
    path.write_text(path.read_text().replace("policy.npz", "../../run.json"))
    assert RunStore(tmp_path).load("latest")[0].step == 1
    assert "is damaged" in caplog.text


def test_a_reader_whose_checkpoint_is_pruned_under_it_takes_the_new_one(tmp_path, monkeypatch, caplog):
    train(new_run(tmp_path), [1])
    reader = RunStore(tmp_path)
    read = reader.files.read

    def read_late(name):
        if name.endswith("policy.npz") and "01-0001" in name:
            train(RunStore(tmp_path), [2, 3, 4, 5], resumed_from=1, scores={2: 0})
        return read(name)

    monkeypatch.setattr(reader.files, "read", read_late)
    assert reader.load("latest")[0].step == 5
    assert not caplog.text


def test_a_damaged_attempt_record_or_metrics_chunk_loses_nothing_else(tmp_path, caplog):
    train(train(new_run(tmp_path), [1, 2], scores={1: 5}), [3], resumed_from=2)
    _cut(tmp_path / "attempts/0002.json")
    _cut(min((tmp_path / "metrics").iterdir()))
    store = train(RunStore(tmp_path), [4, 5], resumed_from=3)
    assert saved_steps(store) == [1, 3, 4, 5]
    assert authors(store) == {2: 1, 3: 2, 4: 3, 5: 3}
    assert "some metrics are missing" in caplog.text


def test_a_full_disk_is_a_clear_error_that_spoils_nothing(tmp_path, monkeypatch):
    store = new_run(tmp_path)
    attempt = store.begin_attempt(TRAIN, 0, {})
    advance(attempt, [1, 2])

    def full_for_large_files(descriptor):
        if os.fstat(descriptor).st_size > 50_000:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_for_large_files)
        attempt.save_checkpoint(3, files(3, size=100_000))
        stored(attempt)
    for use in (lambda: attempt.add_metrics({"step": 4}), lambda: attempt.close(None)):
        with pytest.raises(SeedpodError, match="the disk is full") as caught:
            use()
        assert caught.value.exit_status == 1
    assert not list(tmp_path.rglob(".seedpod-draft*"))
    assert store.load("latest")[1] == files(2)
    assert saved_steps(train(store, [3], resumed_from=2)) == [1, 2, 3]


def test_trainers_that_start_together_get_different_numbers(faithful_location):
    new_run(faithful_location)
    with ThreadPoolExecutor(4) as pool:
        attempts = list(pool.map(lambda _: RunStore(faithful_location).begin_attempt(TRAIN, 0, {}), range(4)))
    assert sorted(attempt.number for attempt in attempts) == [1, 2, 3, 4]
    for attempt in attempts:
        attempt.close(None)


def test_a_trainer_that_lingers_is_told_to_stop_and_changes_nothing(faithful_location):
    store = new_run(faithful_location)
    old = store.begin_attempt(TRAIN, 0, {})
    advance(old, [1, 2])
    train(store, [3], resumed_from=2)
    advance(old, [9], scores={9: 100}, pinned={9})
    with pytest.raises(SeedpodError, match="Another trainer has taken over"):
        old.close(None)
    assert saved_steps(store) == [1, 2, 3]
    assert store.load("best")[1] == files(3, attempt=2)
    assert authors(store) == {1: 1, 2: 1, 3: 2}


def test_a_trainer_that_was_held_up_before_pruning_spares_its_successors_files(tmp_path, monkeypatch):
    store = new_run(tmp_path)
    old = store.begin_attempt(TRAIN, 0, {})
    monkeypatch.setattr(old._attempts, "newest", lambda: 1)  # as it was when it last looked
    store.files.write("checkpoints/000000000002-0002-1/policy.npz", b"its manifest comes next")
    advance(old, [1])
    old.close(None)
    assert store.files.has("checkpoints/000000000002-0002-1/policy.npz")


def test_an_attempt_that_dies_before_saving_takes_nothing_away(tmp_path):
    """Its checkpoint was pruned between its loading and its claim, so only its forerunner's are left."""
    store = train(new_run(tmp_path), range(1, 8), scores={7: 0})
    store.begin_attempt(TRAIN, 1, {}).close(None)
    assert store.load("latest")[0].step == 7
    assert list(authors(train(store, [8], resumed_from=7))) == list(range(1, 9))


def test_a_result_counts_only_while_its_checkpoint_does(tmp_path):
    store = new_run(tmp_path)
    old = store.begin_attempt(TRAIN, 0, {})
    advance(old, [1, 5])
    old.save_result(1, Outcome(status="complete", step=1))
    old.save_result(5, Outcome(status="complete", step=5))
    old.close(None)
    assert list(store.results()) == [1, 5]
    assert list(train(store, [2], resumed_from=1).results()) == [1]


def test_what_is_not_a_run_is_named(tmp_path):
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


class Trainer:
    """Its weights are the list of the attempts that made each step, so a checkpoint shows its whole history."""

    def __init__(self, folder):
        store = RunStore(folder)
        self.history = json.loads(store.load("latest")[1]["weights"]) if store.checkpoints() else []
        self.attempt = store.begin_attempt(TRAIN, len(self.history), {})

    def act(self, action, score):
        self.history.append(self.attempt.number)
        self.attempt.add_metrics({"step": len(self.history), "attempt": self.attempt.number})
        if action != "report":
            weights = {"weights": json.dumps(self.history).encode()}
            self.attempt.save_checkpoint(len(self.history), weights, score, pinned=action == "pin")
        stored(self.attempt)


@settings(deadline=None, max_examples=30)
@given(
    st.lists(
        st.tuples(st.sampled_from(["start", "report", "save", "save", "pin"]), st.integers(-3, -1), st.integers(0, 3)),
        min_size=5,
        max_size=20,
    )
)
def test_any_interleaving_of_trainers_leaves_one_history(script):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        new_run(folder)
        trainers, saved = [Trainer(folder)], False
        for action, index, score in script:
            try:
                if action == "start":
                    trainers.append(Trainer(folder))
                else:
                    trainers[max(index, -len(trainers))].act(action, score)
                    saved |= action != "report"
            except SeedpodError as error:
                assert "taken over" in str(error)
            assert bool(RunStore(folder).checkpoints()) == saved
        trainers.append(last := Trainer(folder))
        last.act("save", 0)

        store = RunStore(folder)
        assert authors(store) == dict(enumerate(last.history, 1))
        for checkpoint in store.checkpoints():
            assert json.loads(store.load(checkpoint.step)[1]["weights"]) == last.history[: checkpoint.step]
        for trainer in trainers:
            if trainer.attempt._uploader._thread.is_alive():
                trainer.attempt.close(None)
