"""The writers, and what a real TensorBoard makes of their events."""

import io
import json
import shutil
import signal
import subprocess
import sys
from urllib.request import urlopen

import numpy as np
import psutil
import pytest
from PIL import Image

from seedpod.curves import tensorboard
from seedpod_core.errors import InputError
from seedpod_core.orders import RunLabels
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.reporting.writers import add_video, open_writers
from tests.core.runs.builders import eventually, files, new_run
from tests.sdk.curves.boards import curve, get
from tests.soak.trainers import is_running


def report(store, steps, resumed_from=0, saved=(), evaluated=()):
    """One attempt. Each value is the attempt's number."""
    attempt = store.begin_attempt(store.record().train, resumed_from, {})
    writers = open_writers(store, attempt, store.record(), resumed_from)
    for step in steps:
        for writer in writers:
            writer.scalars(step, {"train/return": attempt.number} | ({"eval/score": step} if step in evaluated else {}))
            writer.histograms(step, {"weights": np.array([0.0, 1, 1, np.nan]), "zeros": np.zeros(3)})
        if step in saved:
            attempt.save_checkpoint(step, files(step))
    for writer in writers:
        writer.close()
    attempt.close(None)


def study_run(output, name, **train):
    labels = RunLabels(study="study", run=name, configuration="c")
    return new_run(f"{output}/runs/{name}", TrainSpec.parse({"task": "x", **train}), labels=labels)


def test_tensorboard_follows_a_study_in_a_bucket(gcs_url):
    with tensorboard(gcs_url, port=0, wait=True) as board:
        slow = study_run(gcs_url, "slow-s0", ppo={"learningRate": 1e-4})
        report(slow, [1, 2, 3, 4], saved=[2], evaluated=[1, 4])
        report(study_run(gcs_url, "fast-s0", ppo={"learningRate": 1e-2}), [1], evaluated=[1])
        add_video(slow, 2, [np.full((480, 640, 3), shade, np.uint8) for shade in range(0, 240, 20)], fps=60)
        eventually(lambda: len(curve(board.url, "slow-s0")) == 4 and curve(board.url, "fast-s0"))
        assert sorted(get(board.url, "runs")) == ["fast-s0", "slow-s0"]

        report(slow, [3, 4, 5], resumed_from=2, evaluated=[5])
        eventually(lambda: curve(board.url, "slow-s0") == [(1, 1), (2, 1), (3, 2), (4, 2), (5, 2)])
        eventually(lambda: curve(board.url, "slow-s0", "eval/score") == [(1, 1), (5, 5)])

        request = json.dumps({"sliceSize": 10, "allowedStatuses": ["STATUS_UNKNOWN"]})
        groups = get(board.url, "plugin/hparams/session_groups", request=request)["sessionGroups"]
        assert {group["name"]: group["hparams"]["ppo.learningRate"] for group in groups} == {
            "fast-s0": 1e-2,
            "slow-s0": 1e-4,
        }
        scores = [v["value"] for group in groups for v in group["metricValues"] if v["name"]["tag"] == "eval/score"]
        assert sorted(scores) == [1, 5]

        buckets = get(board.url, "plugin/histograms/histograms", run="fast-s0", tag="weights")[0][2]
        assert (buckets[0][::2], buckets[-1][1:]) == ([0, 1], [1, 2])

        [image] = eventually(lambda: get(board.url, "plugin/images/images", run="slow-s0", tag="video"))
        with urlopen(f"{board.url}data/plugin/images/individualImage?{image['query']}") as response:
            gif = Image.open(io.BytesIO(response.read()))
        assert (image["step"], gif.n_frames, gif.size) == (2, 3, (240, 180))

        with pytest.raises(InputError, match="already in use"):
            tensorboard(gcs_url, port=int(board.url.rstrip("/").rpartition(":")[2]), wait=True)


def test_the_command_serves_a_run_and_leaves_nothing_behind(tmp_path, monkeypatch):
    report(new_run(tmp_path / "my run"), [1, 2])
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    command = [sys.executable, "-m", "seedpod", "tensorboard", f"{tmp_path}/my run/", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            eventually(lambda: curve(url, "my run") == [(1, 1), (2, 1)])
            children = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 143
    eventually(lambda: not any(map(is_running, children)))
    assert not list((tmp_path / "tmp").glob("seedpod-*"))


def test_a_place_without_a_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="is not a run"):
        tensorboard(tmp_path)


def test_tensorboards_own_reader_takes_the_stored_chunks_as_they_are(tmp_path):
    store = new_run(tmp_path)
    report(store, [1, 2, 3], saved=[2])
    report(store, [3, 4], resumed_from=2)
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
    store = study_run(tmp_path, "a", logging={"writers": writers})
    report(store, [1, 2, 3], saved=[3])
    report(store, [], resumed_from=3)
    first, *rows, second = Recorder.calls
    assert rows == [("p", 1, 1), ("p", 3, 1)]
    assert (first.name, first.settings["ppo.discount"], second.attempt, second.resumed_from) == ("a", 0.99, 2, 3)
    assert first.id == second.id
    assert "the dashboard is down" in caplog.text
    assert len(store.metrics()) == 3

    shutil.rmtree(tmp_path / "runs/a")
    report(study_run(tmp_path, "a", logging={"writers": writers}), [])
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
        report(study_run(tmp_path, "a", logging={"writers": [{"name": name}]}), [])


def test_wandb_gets_one_run_across_restarts_grouped_by_configuration(tmp_path, monkeypatch):
    wandb = pytest.importorskip("wandb")
    from wandb.proto.wandb_internal_pb2 import Record

    for name in ("WANDB_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    stores = []
    for number, (steps, start) in enumerate([([1, 2, 3], 0), ([3, 4], 2)]):
        if not stores:
            args = {"mode": "offline", "project": "mine"}
            stores.append(study_run(tmp_path, "a", logging={"writers": [{"name": "wandb", "args": args}]}))
        report(stores[0], steps, resumed_from=start, saved=[2])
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
