"""`seedpod.tensorboard`, with a real TensorBoard."""

import io
import json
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
from seedpod_trainer.reporting.writers import add_video
from tests.core.runs.builders import eventually, new_run
from tests.sdk.curves.boards import curve, get
from tests.soak.trainers import is_running
from tests.trainer.reporting.written_runs import new_study_run, write_attempt


@pytest.mark.parametrize("cloud", ["gcs", "s3"])
def test_tensorboard_follows_a_study_in_a_bucket(request, cloud):
    url = request.getfixturevalue(f"{cloud}_url")
    with tensorboard(url, port=0, wait=True) as board:
        slow = new_study_run(url, "slow-s0", ppo={"learningRate": 1e-4})
        write_attempt(slow, [1, 2, 3, 4], saved=[2], evaluated=[1, 4])
        write_attempt(new_study_run(url, "fast-s0", ppo={"learningRate": 1e-2}), [1], evaluated=[1])
        add_video(slow, 2, [np.full((480, 640, 3), shade, np.uint8) for shade in range(0, 240, 20)], fps=60)
        eventually(lambda: len(curve(board.url, "slow-s0")) == 4 and curve(board.url, "fast-s0"))
        assert sorted(get(board.url, "runs")) == ["fast-s0", "slow-s0"]

        write_attempt(slow, [3, 4, 5], resumed_from=2, evaluated=[5])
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
            tensorboard(url, port=int(board.url.rstrip("/").rpartition(":")[2]), wait=True)


def test_the_command_serves_a_run_and_leaves_nothing_behind(tmp_path, monkeypatch):
    write_attempt(new_run(tmp_path / "my run"), [1, 2])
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


def test_a_folder_without_a_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="is not a run"):
        tensorboard(tmp_path)
