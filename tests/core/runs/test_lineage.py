"""Which files count when a run has several attempts, even at the same time."""

import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seedpod_core.errors import SeedpodError
from seedpod_core.orders import Outcome
from seedpod_core.runs import RunStore
from tests.core.runs.builders import (
    TRAIN,
    attempts_by_step,
    files,
    new_run,
    save_steps,
    saved_steps,
    train,
    wait_for_uploads,
)


def test_trainers_that_start_together_get_different_numbers(realistic_location):
    new_run(realistic_location)
    with ThreadPoolExecutor(4) as pool:
        attempts = list(pool.map(lambda _: RunStore(realistic_location).begin_attempt(TRAIN, 0, {}), range(4)))
    assert sorted(attempt.number for attempt in attempts) == [1, 2, 3, 4]
    for attempt in attempts:
        attempt.close(None)


def test_an_old_trainer_that_still_runs_is_told_to_stop_and_changes_nothing(realistic_location):
    store = new_run(realistic_location)
    old = store.begin_attempt(TRAIN, 0, {})
    save_steps(old, [1, 2])
    train(store, [3], resumed_from=2)
    save_steps(old, [9], scores={9: 100}, pinned={9})
    with pytest.raises(SeedpodError, match="Another trainer has taken over"):
        old.close(None)
    assert saved_steps(store) == [1, 2, 3]
    assert store.load("best")[1] == files(3, attempt=2)
    assert attempts_by_step(store) == {1: 1, 2: 1, 3: 2}


def test_a_trainer_that_prunes_late_keeps_the_files_of_a_later_attempt(tmp_path, monkeypatch):
    store = new_run(tmp_path)
    old = store.begin_attempt(TRAIN, 0, {})
    monkeypatch.setattr(old._attempts, "newest", lambda: 1)  # as it was when it last looked
    store.files.write("checkpoints/000000000002-0002-1/policy.npz", b"its manifest comes next")
    save_steps(old, [1])
    old.close(None)
    assert store.files.has("checkpoints/000000000002-0002-1/policy.npz")


def test_an_attempt_that_dies_before_saving_takes_nothing_away(tmp_path):
    """Its checkpoint was pruned after it was loaded and before the attempt began, so only later ones are left."""
    store = train(new_run(tmp_path), range(1, 8), scores={7: 0})
    store.begin_attempt(TRAIN, 1, {}).close(None)
    assert store.load("latest")[0].step == 7
    assert list(attempts_by_step(train(store, [8], resumed_from=7))) == list(range(1, 9))


def test_a_result_counts_only_while_its_checkpoint_does(tmp_path):
    store = new_run(tmp_path)
    old = store.begin_attempt(TRAIN, 0, {})
    save_steps(old, [1, 5])
    old.save_result(1, Outcome(status="complete", step=1))
    old.save_result(5, Outcome(status="complete", step=5))
    old.close(None)
    assert list(store.results()) == [1, 5]
    assert list(train(store, [2], resumed_from=1).results()) == [1]


class HistoryTrainer:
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
        wait_for_uploads(self.attempt)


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
        trainers = [HistoryTrainer(folder)]
        saved = False
        for action, index, score in script:
            try:
                if action == "start":
                    trainers.append(HistoryTrainer(folder))
                else:
                    trainers[max(index, -len(trainers))].act(action, score)
                    saved |= action != "report"
            except SeedpodError as error:
                assert "taken over" in str(error)
            assert bool(RunStore(folder).checkpoints()) == saved
        last = HistoryTrainer(folder)
        trainers.append(last)
        last.act("save", 0)

        store = RunStore(folder)
        assert attempts_by_step(store) == dict(enumerate(last.history, 1))
        for checkpoint in store.checkpoints():
            assert json.loads(store.load(checkpoint.step)[1]["weights"]) == last.history[: checkpoint.step]
        for trainer in trainers:
            if trainer.attempt._uploader._thread.is_alive():
                trainer.attempt.close(None)
