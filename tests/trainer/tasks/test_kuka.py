import json
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from seedpod_trainer.tasks import make_environment


def aim_at_the_block(observation):
    """Move over the block, and turn the fingers across it."""
    yaw, (x, y, block_yaw) = observation[5], observation[6:]
    # The gripper points down, so its frame is the world's turned by yaw and mirrored.
    offset = np.array([x * np.cos(yaw) + y * np.sin(yaw), x * np.sin(yaw) - y * np.cos(yaw)])
    misalignment = block_yaw % np.pi - np.pi / 2
    return np.clip([*(offset * 15), misalignment], -1, 1)


def play(environment, controller, seed):
    observation, steps, over = environment.reset(seed=seed)[0], [], False
    while not over:
        action = controller(observation)
        observation, reward, over, truncated, info = environment.step(action)
        assert not truncated
        steps.append((action, observation, reward, over, info["is_success"]))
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
    assert [steps[-1][4] for steps in episodes] == [True] * 4
    assert all(8500 < sum(step[2] for step in steps) < 9500 for steps in episodes)


def test_a_miss_is_no_success(kuka):
    steps = play(kuka, lambda _: np.array([-1.0, -1.0, 0.0]), seed=0)
    assert not any(step[4] for step in steps)
    assert sum(step[2] for step in steps) < -500


def test_an_episode_depends_on_its_seed_alone(kuka):
    """Not on earlier episodes, nor on another instance that runs in between."""
    play(kuka, aim_at_the_block, seed=1)
    fresh = make_environment("kuka")
    np.testing.assert_array_equal(fresh.reset(seed=7)[0], kuka.reset(seed=7)[0])
    action, over = np.zeros(3), False
    while not over:
        (observation, reward, over, *_), used = fresh.step(action), kuka.step(action)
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


def test_it_is_pybullets_task_with_the_cap_lifted(kuka, tmp_path):
    controllers = [aim_at_the_block, lambda _: np.array([0.7, -0.4, 0.3]), lambda _: np.array([-1.0, 1.0, 0.0])]
    ours = [play(kuka, controller, seed) for seed, controller in enumerate([*controllers, aim_at_the_block])]
    actions = json.dumps([(seed, [step[0].tolist() for step in steps]) for seed, steps in enumerate(ours)])
    subprocess.run(
        [sys.executable, "-c", REPLAY_IN_THE_ORIGINAL, tmp_path / "out"], input=actions, text=True, check=True
    )
    for steps, expected in zip(ours, json.loads((tmp_path / "out").read_text()), strict=True):
        rows = [[*step[1], step[2], step[3]] for step in steps]
        np.testing.assert_allclose(rows[:-1], expected[:-1], atol=1e-6, rtol=0)
        # The last step holds some 500 steps of physics in contact, which magnify the last bit of the block's start.
        np.testing.assert_allclose(rows[-1], expected[-1], atol=1e-3, rtol=0)


def test_the_grasp_inside_the_last_step_can_be_filmed(monkeypatch):
    monkeypatch.setattr("seedpod_trainer.tasks.kuka.grasp._FILM_INTERVAL", 200)
    filmed = make_environment("kuka", render_mode="rgb_array")
    play(filmed, aim_at_the_block, seed=0)
    first, *_, last = filmed.unwrapped.skipped_frames
    assert first.shape == filmed.render().shape
    assert np.abs(first.astype(int) - last).mean() > 1
    filmed.close()
