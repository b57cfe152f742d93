"""Choosing, pruning and recovering checkpoints."""

import itertools
import math
import os
from contextlib import suppress
from functools import partial

import pytest

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.runs import Checkpoint, RunStore
from seedpod_core.spec.train import TrainSpec
from tests.core.runs.builders import (
    attempts_by_step,
    files,
    new_run,
    save_steps,
    saved_steps,
    train,
    truncate,
    wait_for_uploads,
)


@pytest.mark.parametrize(("goal", "best"), [("maximize", 2), ("minimize", 4)])
def test_pruning_keeps_the_newest_the_best_the_pinned_and_the_parents(tmp_path, goal, best):
    store = new_run(tmp_path, TrainSpec.parse({"task": "x", "evaluation": {"goal": goal}}))
    attempt = store.begin_attempt(store.record().train, 0, {})
    save_steps(attempt, range(1, 7), scores={1: 0, 2: 9, 3: math.nan, 4: -9}, pinned={5})
    RunStore(tmp_path).pin(6)
    save_steps(attempt, range(7, 13), scores={12: 1})
    attempt.close(None)
    assert saved_steps(store) == [best, 5, 6, 10, 11, 12]
    assert store.load("best")[0].step == best
    assert len([path for path in (tmp_path / "checkpoints").iterdir() if path.is_dir()]) == 6


def test_saving_a_step_again_keeps_its_score_and_pin(tmp_path):
    store = train(new_run(tmp_path), [1], scores={1: 7}, pinned={1})
    train(store, [1, 2, 3, 4, 5], resumed_from=1)
    assert store.load("best")[0] == Checkpoint(1, 2, 7, True)


@pytest.mark.parametrize("name", ["policy.npz", "learner.npz", "manifest.json"])
@pytest.mark.parametrize("damage", [truncate, lambda path: path.write_bytes(path.read_bytes().upper())])
def test_a_damaged_newest_checkpoint_falls_back_and_the_run_goes_on(tmp_path, caplog, name, damage):
    train(new_run(tmp_path), [1, 2, 3], scores={1: 1, 3: 5})
    damage(next(tmp_path.glob(f"checkpoints/*03-0001-*/{name}")))
    store = RunStore(tmp_path)
    assert store.load("latest") == (Checkpoint(2, 1), files(2))
    assert "is damaged" in caplog.text
    assert store.load("best")[0].step == 1
    train(store, [3, 4], resumed_from=2)
    assert store.load(3)[1] == files(3, attempt=2)
    assert attempts_by_step(store) == {1: 1, 2: 1, 3: 2, 4: 2}


def test_a_step_asked_for_by_number_is_never_replaced_by_another(tmp_path):
    store = train(new_run(tmp_path), [1, 2])
    next(tmp_path.glob("checkpoints/*02-0001-*/policy.npz")).unlink()
    with pytest.raises(SeedpodError, match=r"The checkpoint at step 2 .* is damaged"):
        store.load(2)
    with pytest.raises(InputError, match=r"no checkpoint at step 7\. It has: 1, 2"):
        store.load(7)
    with pytest.raises(InputError, match="not latest, best or a step"):
        store.load("newest")


class Killed(Exception):
    """Ends the uploader's thread, as a SIGKILL would."""


def test_a_kill_at_any_write_or_delete_leaves_nothing_behind_and_no_warning(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    for last in itertools.count(1):
        folder = tmp_path / str(last)
        store = new_run(folder, TrainSpec.parse({"task": "x", "checkpoints": {"keep": 2}}))
        attempt = store.begin_attempt(store.record().train, 0, {})
        operations = itertools.count(1)

        def or_killed(operation, *arguments, operations=operations, last=last):
            if arguments[0].startswith("checkpoints/") and next(operations) >= last:
                raise Killed
            operation(*arguments)

        store.files.write = partial(or_killed, store.files.write)
        store.files.delete = partial(or_killed, store.files.delete)
        with suppress(Killed):
            save_steps(attempt, [1, 2, 3, 4])
            attempt.close(None)
            break
        (folder / "checkpoints/000000000002-0001-99").mkdir(parents=True)
        (folder / "checkpoints/000000000002-0001-99/.seedpod-draft-1").touch()
        store = RunStore(folder)
        store.check_nothing_is_lost()
        train(store, [5, 6, 7], resumed_from=store.load("latest")[0].step if store.checkpoints() else 0)
        left = [sorted(file.name for file in path.iterdir()) for path in folder.glob("checkpoints/*")]
        assert left == [["learner.npz", "manifest.json", "policy.npz"]] * 2
    assert last > 20
    assert not caplog.text


def test_a_checkpoint_that_has_lost_its_manifest_is_named_and_kept_with_its_replay_chunks(tmp_path, caplog):
    store = new_run(tmp_path, TrainSpec.parse({"task": "x", "checkpoints": {"keep": 2}}))

    def train_with_replay(steps, resumed_from):
        attempt = store.begin_attempt(store.record().train, resumed_from, {})
        for step in steps:
            chunk = attempt.save_replay_chunk(b"%d" % step, lambda: None)
            attempt.save_checkpoint(step, files(step), replay=[chunk])
            wait_for_uploads(attempt)
        attempt.close(None)

    train_with_replay([1, 2], 0)
    first, second = sorted(tmp_path.glob("checkpoints/*"))
    (second / "manifest.json").unlink()
    (first / "notes.txt").write_text("mine")
    assert store.load("latest")[0].step == 1
    assert f"{second}/manifest.json is missing" in caplog.text
    train_with_replay([3, 4, 5, 6], 1)
    assert sorted(path.name for path in second.iterdir()) == ["learner.npz", "policy.npz"]
    assert [path.name for path in first.iterdir()] == ["notes.txt"]
    assert sorted(path.read_bytes() for path in tmp_path.glob("replay/*")) == [b"1", b"2", b"5", b"6"]


def test_a_manifest_cannot_name_a_file_outside_its_checkpoint(tmp_path, caplog):
    train(new_run(tmp_path), [1, 2])
    path = next(tmp_path.glob("checkpoints/*02-0001-*/manifest.json"))
    path.write_text(path.read_text().replace("policy.npz", "../../run.json"))
    assert RunStore(tmp_path).load("latest")[0].step == 1
    assert "is damaged" in caplog.text


def test_a_reader_whose_checkpoint_is_pruned_while_it_reads_takes_the_new_one(tmp_path, monkeypatch, caplog):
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
