import json
import os
import pty
import re
import signal
import subprocess
import sys

import imageio_ffmpeg
import numpy as np
import pytest

from seedpod_core.runs import RunStore
from tests.trainer.runs import command, has_checkpoint, wait_for

TINY = ["--set", "environment.count=2", "--set", "ppo.rollout_steps=16", "--set", "evaluation.episodes=1"]


def finish(process, status=0, **options):
    out, err = process.communicate(timeout=200, **options)
    assert process.returncode == status, err
    return out, err


def test_a_pybullet_task_trains_evaluates_and_renders_and_prints_only_its_own_lines(location, tmp_path):
    out, err = finish(command("train", "hopper", "--out", location, "--steps", "6e1", *TINY, "--json"))
    trained = json.loads(out)
    assert (trained["status"], trained["steps"], trained["resumedFrom"]) == ("complete", 64, 0)
    assert trained["stepsPerSecond"] > 0
    assert all(re.match(r"HopperBulletEnv-v0, seed 0|step \d+ of|[\d.]+ s: start", line) for line in err.splitlines())

    out, err = finish(command("eval", location, "--json"))
    assert (json.loads(out)["returns"], json.loads(out)["step"], err) == ([trained["score"]], 64, "")

    video = tmp_path / "é video.mp4"
    assert finish(command("render", location, "--to", video)) == (f"{video}\n", "")
    _, first, *_, last = imageio_ffmpeg.read_frames(str(video))
    assert first != last
    assert np.frombuffer(first, np.uint8).std() > 10


def test_signals_save_and_the_same_command_resumes(tmp_path):
    words = ["train", "tests.toys:Faulty", "--out", tmp_path, "--steps", "1e9", "--workers", 1, *TINY, "--json"]
    words += ["--set", "checkpoints.every=320", "--set", "environment.args={chatter: true, pause: 0.001}"]
    step = 0
    for number, status in ((signal.SIGTERM, 143), (signal.SIGINT, 130)):
        process = command(*words, start_new_session=True)
        wait_for(lambda step=step: has_checkpoint(tmp_path, step))
        os.killpg(process.pid, number)
        result = json.loads(finish(process, status)[0])
        assert (result["status"], result["resumedFrom"]) == ("interrupted", step)
        step = result["steps"]
        assert RunStore(tmp_path).checkpoints()[-1].step == step
    assert [row["step"] for row in RunStore(tmp_path).metrics()] == list(range(32, step + 1, 32))


def test_a_terminal_gets_a_live_bar(tmp_path):
    ours, theirs = pty.openpty()
    line = [sys.executable, "-m", "seedpod", "train", "cartpole", "--out", str(tmp_path), "--steps", "64", *TINY]
    shown = b""
    with subprocess.Popen(line, stderr=theirs, stdout=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "120"}):
        while b"The run is in" not in shown:
            shown += os.read(ours, 4096)
    assert re.search(r"━.* 64 steps score [\d.]+, [\d,]+ steps/s, 0:00 left", shown.decode())


def test_a_debugger_works_in_process(tmp_path):
    words = ["train", "tests.toys:Faulty", "--out", tmp_path, "--steps", 32, "--workers", 0, *TINY]
    process = command(*words, "--set", "environment.args.fault=breakpoint", stdin=subprocess.PIPE)
    assert "(Pdb) 42" in finish(process, input="p 6 * 7\nc\nc\nc\n")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "catrpole", "--out"], "Did you mean 'cartpole'"),
        (["train", "cartpole", "--set", "ppo.learningRat=1", "--out"], "learningRate"),
        (["train", "cartpole", "--steps", "many", "--out"], "steps"),
        (["eval"], "is not a run"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(tmp_path, words, message):
    out, err = finish(command(*words, tmp_path / "run"), 2)
    assert message in err
    assert (out, err.count("\n")) == ("", 1)
    assert not (tmp_path / "run").exists()


def test_help_and_loading_a_policy_import_no_tensorflow_or_pybullet(tmp_path):
    from tests.trainer.runs import train

    train("Signal", tmp_path, 1)
    program = f"""
import sys, seedpod, seedpod.cli.app
seedpod.load_policy({str(tmp_path)!r}).act({{"cue": [0, 1, 0], "asked": 1}})
print(sorted({{"tensorflow", "pybullet", "gymnasium", "kubernetes"}} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
