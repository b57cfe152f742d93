import json
import subprocess
import sys
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from seedpod import make_environment


class Step(NamedTuple):
    action: np.ndarray
    observation: np.ndarray
    reward: float
    terminated: bool
    success: bool


def aim_at_the_block(observation):
    """TeamStep over the block, and turn the fingers across it."""
    yaw, x, y, block_yaw = observation[5:]
    # The gripper points down, so its frame is the world's turned by yaw and mirrored.
    offset = np.array([x * np.cos(yaw) + y * np.sin(yaw), x * np.sin(yaw) - y * np.cos(yaw)])
    misalignment = block_yaw % np.pi - np.pi / 2
    return np.clip([*(offset * 15), misalignment], -1, 1)


def play(environment, controller, seed):
    observation, _ = environment.reset(seed=seed)
    steps = []
    over = False
    while not over:
        action = controller(observation)
        observation, reward, over, truncated, info = environment.step(action)
        assert not truncated
        steps.append(Step(action, observation, reward, over, info["is_success"]))
    return steps


@pytest.fixture(scope="module")
def kuka():
    environment = make_environment("kuka")
    yield environment
    environment.close()


def test_it_passes_gymnasiums_checks():
    check_env(gymnasium.make("KukaBulletEnv-v0").unwrapped, skip_render_check=True)


def test_a_scripted_controller_grasps(kuka):
    episodes = [play(kuka, aim_at_the_block, seed) for seed in range(4)]
    assert [steps[-1].success for steps in episodes] == [True] * 4
    assert all(8500 < sum(step.reward for step in steps) < 9500 for steps in episodes)


def test_a_miss_is_no_success(kuka):
    steps = play(kuka, lambda _: np.array([-1.0, -1.0, 0.0]), seed=0)
    assert not any(step.success for step in steps)
    assert sum(step.reward for step in steps) < -500


def test_an_episode_depends_on_its_seed_alone(kuka):
    """Not on earlier episodes, nor on another instance that runs in between."""
    play(kuka, aim_at_the_block, seed=1)
    fresh = make_environment("kuka")
    np.testing.assert_array_equal(fresh.reset(seed=7)[0], kuka.reset(seed=7)[0])
    action = np.zeros(3)
    over = False
    while not over:
        observation, reward, over, *_ = fresh.step(action)
        used = kuka.step(action)
        assert (observation.tolist(), reward, over) == (used[0].tolist(), used[1], used[2])
        action = aim_at_the_block(observation)
    assert not np.array_equal(fresh.reset(seed=7)[0], fresh.reset(seed=8)[0])
    fresh.close()


# PyBullet's class uses the global physics client, so it gets a process to itself.
REPLAY_IN_THE_ORIGINAL = """
import json, random, sys, numpy
from seedpod_trainer.tasks.old_bullet import load_module
original, episodes = load_module("kukaGymEnv").KukaGymEnv(), []
for seed, actions in json.load(sys.stdin):
    random.random = numpy.random.default_rng(seed).random
    original.reset()
    original._kuka.maxVelocity = 1e9
    episodes.append([[*step[0], step[1], float(step[2])] for step in map(original.step, actions)])
json.dump(episodes, open(sys.argv[1], "w"))
"""


def test_it_matches_pybullets_task_without_the_speed_limit(kuka, tmp_path):
    controllers = [aim_at_the_block, lambda _: np.array([0.7, -0.4, 0.3]), lambda _: np.array([-1.0, 1.0, 0.0])]
    ours = [play(kuka, controller, seed) for seed, controller in enumerate([*controllers, aim_at_the_block])]
    actions = json.dumps([(seed, [step.action.tolist() for step in steps]) for seed, steps in enumerate(ours)])
    subprocess.run(
        [sys.executable, "-c", REPLAY_IN_THE_ORIGINAL, tmp_path / "out"], input=actions, text=True, check=True
    )
    for steps, expected in zip(ours, json.loads((tmp_path / "out").read_text()), strict=True):
        rows = [[*step.observation, step.reward, step.terminated] for step in steps]
        np.testing.assert_allclose(rows[:-1], expected[:-1], atol=1e-6, rtol=0)
        # The last step holds some 500 steps of physics in contact, which magnify the last bit of the block's start.
        np.testing.assert_allclose(rows[-1], expected[-1], atol=1e-3, rtol=0)


def test_the_grasp_inside_the_last_step_is_rendered(monkeypatch):
    monkeypatch.setattr("seedpod_trainer.tasks.kuka.grasp._FRAME_INTERVAL", 200)
    environment = make_environment("kuka", render_mode="rgb_array")
    play(environment, aim_at_the_block, seed=0)
    first, *_, last = environment.unwrapped.skipped_frames
    assert first.shape == environment.render().shape
    assert np.abs(first.astype(int) - last).mean() > 1
    environment.close()
