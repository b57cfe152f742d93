"""Moving a run's files away before it is redone."""

import pytest

from seedpod_core.orders import RunLabels
from seedpod_core.runs import RunStore
from seedpod_core.runs.setting_aside import set_aside
from seedpod_core.spec.train import TrainSpec
from seedpod_core.store import open_store

LABELS = RunLabels(study="s", run="seed0", configuration="c00")
REDONE = LABELS.model_copy(update={"redone": 1})
FILES = ["logs/0001-0000001.log", "run.json", "source/a.py"]


def trained(location, labels):
    run = RunStore(open_store(location).child("runs/seed0"))
    run.create(TrainSpec(task="x"), labels)
    for name in FILES[::2]:
        run.files.write(name, b"%d" % labels.redone)
    return run


def test_a_move_that_was_cut_short_goes_on_and_never_takes_the_new_training(location):
    run = trained(location, LABELS)
    aside = open_store(location).child("redone/seed0-1")
    with pytest.raises(StopIteration):
        set_aside(run, REDONE, iter(range(2)).__next__)
    set_aside(run, REDONE, lambda: None)
    assert (run.files.names(), aside.names()) == ([], FILES)

    trained(location, REDONE)
    set_aside(run, REDONE, lambda: None)
    assert (run.files.names(), aside.read("source/a.py")) == (FILES, b"0")


def test_a_run_that_has_lost_its_record_is_moved_too(tmp_path):
    run = trained(tmp_path, LABELS)
    run.files.delete("run.json")
    set_aside(run, REDONE, lambda: None)
    assert (run.files.names(), open_store(tmp_path / "redone/seed0-1").names()) == ([], FILES[::2])


def test_labels_have_no_key_that_an_older_image_refuses():
    assert "redone" not in LABELS.plain()
