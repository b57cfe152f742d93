"""The user's own network, robot, vector environment and turn-based game in pods, and MuJoCo in its image."""

from pathlib import Path

import pytest

from seedpod import cluster as client
from seedpod_core.runs import RunStore
from seedpod_core.runs.policies import load_snapshot
from seedpod_core.store import open_store
from tests.core.code.folders import folder_of

EXAMPLES = Path(__file__).parents[2] / "examples"
TASKS = [
    "quadruped:Quadruped",
    "gymnasium.envs.classic_control.cartpole:CartPoleVectorEnv",
    "pettingzoo.classic.tictactoe.tictactoe:env",
]


def videos_in(bucket):
    return [name for name in open_store(bucket).names() if name.endswith(".mp4")]


def test_a_batch_a_vector_environment_and_a_game_train_in_pods(site, bucket, tmp_path):
    code = folder_of(tmp_path / "code", {"quadruped.py": (EXAMPLES / "quadruped.py").read_text()})
    study = site.study("sources", bucket, search={"parameters": {"task": TASKS}}, parallelism=3)
    client.submit(study, code=code)
    state = client.wait("sources")
    assert state.succeeded
    assert [run.step for run in state.runs] == [128] * 3


def test_a_custom_network_trains_as_shipped_code(site, bucket, tmp_path):
    code = folder_of(tmp_path / "code", {"nets.py": (EXAMPLES / "residual_network.py").read_text()})
    network = {"custom": {"name": "nets:encoder", "args": {"width": 8, "blocks": 1}}}
    client.submit(site.study("residual", bucket, {"network": network}), code=code)
    state = client.wait("residual")
    assert (state.succeeded, state.best.step) == (True, 128)
    assert load_snapshot(RunStore(f"{bucket}/runs/{state.best.name}"), "latest").actors["policy"].design.network.custom


@pytest.mark.full
@pytest.mark.timeout(600)
def test_mujoco_trains_and_renders_in_its_image(site, bucket):
    study = site.study("hopper", bucket, {"task": "Hopper-v5", "workers": 1}, render={"checkpoint": "latest"})
    study["spec"]["pods"]["image"] = site.cluster.trainer_image.replace("seedpod-trainer", "seedpod-mujoco")
    client.submit(study)
    assert client.wait("hopper").succeeded
    assert len(videos_in(bucket)) == 1
