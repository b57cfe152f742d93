"""Videos of a small study's runs, with real simulator processes and a real ffmpeg."""

import os
import shutil
import signal
import sys
import types
from contextlib import chdir
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import psutil
import pytest
import yaml

import seedpod
from seedpod_core.orders import RUNS_PER_RENDER, Outcome, RenderOrder
from seedpod_core.runs import RunStore
from seedpod_trainer import job
from seedpod_trainer.evaluation import rendering
from seedpod_trainer.evaluation.stored_run import playable
from seedpod_trainer.reporting.display import Display
from seedpod_trainer.system.stopping import StopRequest
from tests.trainer.evaluation import cameras
from tests.trainer.runs import command, wait_for

FIRST = "c00-a-s0"
SECOND = "c01-b-s0"
RUN = f"out/runs/{FIRST}"
TRAIN = {
    "task": "cameras:Camera",
    "steps": 8,
    "workers": 0,
    "environment": {"count": 1},
    "network": {"policyLayers": [2], "valueLayers": [2]},
    "ppo": {"rolloutSteps": 8, "epochs": 1},
    "evaluation": {"episodes": 1},
}


def finish(*words):
    process = command(*words)
    out, err = process.communicate()
    return types.SimpleNamespace(status=process.returncode, out=out, err=err)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A study of two runs, the first of which had a broken camera."""
    folder = tmp_path_factory.mktemp("study")
    search = {"parameters": {"environment.args.name": ["a", "b"]}}
    spec = {"train": TRAIN, "seeds": 1, "parallelism": 1, "search": search, "render": {}, "output": "out"}
    with chdir(folder):
        shutil.copy(cameras.__file__, "cameras.py")
        Path("study.yaml").write_text(yaml.safe_dump({"kind": "Study", "metadata": {"name": "s"}, "spec": spec}))
        Path("camera-a").write_text("raises")
        ended = finish("run", "study.yaml")
    ended.folder = folder
    return ended


@pytest.fixture(autouse=True)
def folder(study, tmp_path, monkeypatch):
    shutil.copytree(study.folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.chdir(tmp_path)


def render(kind, target=RUN, **options):
    Path("camera-a").write_text(kind)
    return seedpod.render(target, trust_code=True, **options)


def decoded(video):
    header, *frames = imageio_ffmpeg.read_frames(str(video))
    width, height = header["size"]
    return np.array([np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in frames], int)


def assert_shows_the_picture(frames):
    assert frames.shape[1:] == (22, 36, 3)
    assert np.abs(frames[:, 2:7, 2:13] - cameras.COLOUR).max() < 25
    assert max(frames[:, 14:].max(), frames[:, :, 21:].max()) < 25


def test_a_failed_video_costs_a_study_nothing_else_and_is_the_only_one_tried_again(study):
    assert study.status == 0
    assert f"warning: The video of {FIRST} failed: the environment cameras:Camera failed" in study.err
    results = seedpod.report("out")
    assert (results.status, list(results.studies[0].video_errors)) == ("complete", [FIRST])
    (made,) = Path("out").rglob("*.mp4")
    assert SECOND in str(made)

    made.write_bytes(b"not made again")
    Path("camera-a").unlink()
    assert seedpod.run("study.yaml").studies[0].video_errors == {}
    assert_shows_the_picture(decoded(*Path(RUN).rglob("*.mp4")))
    assert made.read_bytes() == b"not made again"


@pytest.mark.parametrize(("kind", "count"), [("floats, channels first", 5), ("grows", 5), ("lists", 8)])
def test_frames_of_other_forms_give_the_same_video(kind, count, caplog):
    frames = decoded(*render(kind))
    assert len(frames) == count
    assert_shows_the_picture(frames)
    assert caplog.text.count("change in size") == (kind == "grows")


def test_a_dark_first_frame_does_not_decide_the_scale():
    frames = decoded(*render("dark at first", to="a.mp4"))
    assert frames[0].max() < 10
    assert_shows_the_picture(frames[1:])


@pytest.mark.parametrize(("kind", "status", "cause"), [("crashes", 1, "status 7"), ("blind", 2, "no picture")])
def test_the_command_makes_a_studys_other_videos(kind, status, cause):
    Path("camera-a").write_text(kind)
    ended = finish("render", "out", "--trust-code", "--to", "v.mp4")
    assert (ended.status, ended.out) == (status, f"{Path.cwd()}/v-{SECOND}.mp4\n")
    assert ended.err.startswith(f"error: The video of {FIRST} failed") and cause in ended.err
    assert_shows_the_picture(decoded(*Path().glob("*.mp4")))


@pytest.mark.parametrize("kind", ["hangs", "hangs when made"])
def test_a_hang_is_timed_out(kind, monkeypatch):
    def impatient(store, checkpoint, trust_code, _):
        return playable(store, checkpoint, trust_code, {"environment.timeoutSeconds": 2})

    monkeypatch.setattr(rendering, "playable", impatient)
    with pytest.raises(seedpod.SeedpodError, match=r"(?s)hung: it did not answer for 2 s.*cameras\.py"):
        render(kind)
    assert not RunStore(RUN).renders()


@pytest.mark.parametrize(
    ("words", "number", "status"),
    [
        (["render", RUN, "--trust-code", "--to", "a.mp4"], signal.SIGTERM, -signal.SIGTERM),
        (["render", "out", "--trust-code", "--to", "a.mp4"], signal.SIGINT, 130),
        (["run", "study.yaml"], signal.SIGTERM, 143),
    ],
)
def test_a_signal_ends_a_hung_video_and_leaves_nothing_behind(words, number, status):
    Path("camera-a").write_text("hangs")
    process = command(*words)
    wait_for(Path("hanging").exists)
    descendants = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(number)
    _, err = process.communicate(timeout=60)
    assert process.returncode == status and "Traceback" not in err
    wait_for(lambda: not any(map(is_alive, descendants)))
    assert not [*Path().glob("*.mp4"), *Path("scratch").iterdir()]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    "script",
    [
        'ulimit -f 1; exec "$FFMPEG" "$@"',
        '"$FFMPEG" "$@"; for file; do :; done; head -c 1500 "$file" > cut; mv cut "$file"',
        "kill -9 $$",
    ],
    ids=["no room", "cut off with status 0", "killed"],
)
def test_a_video_that_ffmpeg_does_not_finish_replaces_nothing(script, monkeypatch):
    Path("ffmpeg").write_text(f"#!/bin/sh\n{script}\n")
    Path("ffmpeg").chmod(0o755)
    monkeypatch.setenv("FFMPEG", imageio_ffmpeg.get_ffmpeg_exe())
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", os.path.abspath("ffmpeg"))
    run = Path("out/runs", SECOND)
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    with pytest.raises(seedpod.SeedpodError, match="ffmpeg could not finish") as raised:
        seedpod.render(run, trust_code=True)
    assert raised.value.exit_status == 1
    assert {path: path.read_bytes() for path in run.rglob("*") if path.is_file()} == before


def test_a_task_that_only_this_process_has_is_rendered_here(monkeypatch):
    Path("cameras.py").unlink()
    monkeypatch.setitem(sys.modules, "cameras", cameras)
    assert_shows_the_picture(decoded(*render("plain")))


def test_the_errors_of_a_whole_batch_fit_a_termination_message(monkeypatch):
    def fail(*_, **__):
        raise ValueError("é" * 5000)

    monkeypatch.setattr(rendering, "render", fail)
    order = RenderOrder(runs=[RUN] * RUNS_PER_RENDER)
    message = job.run_order(order.model_dump_json(), StopRequest(), Display()).model_dump_json()
    failures = Outcome.model_validate_json(message).video_failures
    assert len(message.encode()) < 4096
    assert [(failure.index, failure.error[:10]) for failure in failures] == [(i, "ValueError") for i in range(8)]
