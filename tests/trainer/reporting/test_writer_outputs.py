"""What the writers give to TensorBoard's own reader, to a plug-in and to Weights & Biases."""

import shutil
import subprocess
import sys

import pytest

from seedpod_core.errors import InputError
from tests.core.runs.builders import new_run
from tests.trainer.reporting.written_runs import new_study_run, write_attempt


def test_tensorboards_own_reader_takes_the_stored_chunks_as_they_are(tmp_path):
    store = new_run(tmp_path)
    write_attempt(store, [1, 2, 3], saved=[2])
    write_attempt(store, [3, 4], resumed_from=2)
    code = """if True:
        import sys, types
        sys.modules["tensorboard.compat.notf"] = types.ModuleType("notf")
        from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
        events = EventAccumulator(sys.argv[1]).Reload().Tensors("train/return")
        print([(event.step, event.tensor_proto.float_val[0]) for event in events])
    """
    printed = subprocess.run([sys.executable, "-c", code, tmp_path / "events"], capture_output=True, text=True)
    assert printed.stdout.strip() == "[(1, 1.0), (2, 1.0), (3, 2.0), (4, 2.0)]", printed.stderr


class Recorder:
    """A writer with only the one method that is required."""

    calls = []

    def __init__(self, run, prefix, fails_at=None):
        self.prefix, self.fails_at = prefix, fails_at
        self.calls.append(run)

    def scalars(self, step, values):
        if step == self.fails_at:
            raise ConnectionError("the dashboard is down")
        self.calls.append((self.prefix, step, values.pop("train/return")))


def test_a_plug_in_gets_every_row_and_cannot_end_the_run(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(Recorder, "calls", [])
    writers = [{"name": f"{__name__}:Recorder", "args": {"prefix": "p", "fails_at": 2}}]
    store = new_study_run(tmp_path, "a", logging={"writers": writers})
    write_attempt(store, [1, 2, 3], saved=[3])
    write_attempt(store, [], resumed_from=3)
    first, *rows, second = Recorder.calls
    assert rows == [("p", 1, 1), ("p", 3, 1)]
    assert (first.name, first.settings["ppo.clipRange"], second.attempt, second.resumed_from) == ("a", 0.2, 2, 3)
    assert first.id == second.id
    assert "the dashboard is down" in caplog.text
    assert len(store.metrics()) == 3

    shutil.rmtree(tmp_path / "runs/a")
    write_attempt(new_study_run(tmp_path, "a", logging={"writers": writers}), [])
    assert Recorder.calls[-1].id != first.id


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("wandv", "Write wandb, or module:Callable"),
        ("no_such_module:Writer", "No module named 'no_such_module'"),
        (f"{__name__}:Recorder", "missing 1 required positional argument: 'prefix'"),
        ("builtins:repr", "has no method scalars"),
    ],
)
def test_a_wrong_plug_in_is_bad_input(tmp_path, name, message):
    with pytest.raises(InputError, match=rf"logging\.writers: .*{message}"):
        write_attempt(new_study_run(tmp_path, "a", logging={"writers": [{"name": name}]}), [])


def test_wandb_gets_one_run_across_restarts_grouped_by_configuration(tmp_path, monkeypatch):
    wandb = pytest.importorskip("wandb")
    from wandb.proto.wandb_internal_pb2 import Record

    for name in ("WANDB_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    stores = []
    for number, (steps, start) in enumerate([([1, 2, 3], 0), ([3, 4], 2)]):
        if not stores:
            args = {"mode": "offline", "project": "mine"}
            stores.append(new_study_run(tmp_path, "a", logging={"writers": [{"name": "wandb", "args": args}]}))
        write_attempt(stores[0], steps, resumed_from=start, saved=[2])
        next((tmp_path / "wandb").glob("offline-run-*/*.wandb")).rename(tmp_path / f"{number}.wandb")
    wandb.teardown()

    runs, steps = set(), []
    for path in sorted(tmp_path.glob("*.wandb")):
        for record in map(Record.FromString, wandb_records(path.read_bytes())):
            if record.HasField("run"):
                runs.add((record.run.run_id, record.run.project, record.run.run_group, record.run.display_name))
            row = {item.key or item.nested_key[0]: item.value_json for item in record.history.item}
            if "train/return" in row:
                steps.append(int(row["step"]))
    assert runs == {(stores[0].identity(), "mine", "study/c", "a")}
    assert steps == [1, 2, 3, 3, 4]


def wandb_records(data):
    """An offline run is a LevelDB log: after 7 bytes, records of a checksum, a length, a type and the bytes."""
    assert len(data) < 32_768, "records are split at the end of a block"
    offset = 7
    while offset < len(data):
        end = offset + 7 + int.from_bytes(data[offset + 4 : offset + 6], "little")
        yield data[offset + 7 : end]
        offset = end
