"""The user's own robot, vector environment and turn-based game in pods, and MuJoCo in its image."""

from pathlib import Path

import pytest

from seedpod import cluster as client
from seedpod_core.store import open_store
from tests.core.code.folders import folder_of

QUADRUPED = Path(__file__).parents[2] / "examples" / "quadruped.py"
TASKS = [
    "quadruped:Quadruped",
    "gymnasium.envs.classic_control.cartpole:CartPoleVectorEnv",
    "pettingzoo.classic.tictactoe.tictactoe:env",
]


def videos_in(bucket):
    return [name for name in open_store(bucket).names() if name.endswith(".mp4")]


def test_a_batch_a_vector_environment_and_a_game_train_in_pods(site, bucket, tmp_path):
    code = folder_of(tmp_path / "code", {"quadruped.py": QUADRUPED.read_text()})
    study = site.study("sources", bucket, search={"parameters": {"task": TASKS}}, parallelism=3)
    client.submit(study, code=code)
    state = client.wait("sources")
    assert state.succeeded
    assert [run.step for run in state.runs] == [128] * 3


@pytest.mark.full
@pytest.mark.timeout(600)
def test_mujoco_trains_and_renders_in_its_image(site, bucket):
    study = site.study("hopper", bucket, {"task": "Hopper-v5", "workers": 1}, render={"checkpoint": "latest"})
    study["spec"]["pods"]["image"] = site.cluster.trainer_image.replace("seedpod-trainer", "seedpod-mujoco")
    client.submit(study)
    assert client.wait("hopper").succeeded
    assert len(videos_in(bucket)) == 1
