"""The batched walkers against pybullet-envs-gymnasium."""

import dataclasses
import functools
import os
import subprocess
import sys

import numpy as np
import pytest

from seedpod import make_environment
from seedpod_core.errors import SeedpodError
from seedpod_trainer.tasks.catalog import make_batched_task
from seedpod_trainer.tasks.walkers import batch as walkers
from seedpod_trainer.tasks.walkers import simulation
from seedpod_trainer.tasks.walkers.robots import ROBOTS

ANT, CHEETAH, HOPPER, WALKER, HUMANOID = ROBOTS
SEEDS = {ANT: [3, None, 4, None, None, None], CHEETAH: [3, None, 4], HUMANOID: [3, None, 4, 3, *[None] * 16]}
SHORT_EPISODE_SEEDS = [3, None, None, 4, 3, *[None] * 95]
REARING = np.array([-1, -1, 1, -1, -1, 1], np.float32)  # tips the cheetah over without its knees touching


@functools.cache
def public_episodes(task):
    """Whole episodes under held random actions, some beyond the bounds: (seed, first observation, steps)."""
    environment = make_environment(task)
    random = np.random.default_rng(0)
    episodes = []
    for seed in SEEDS.get(task, SHORT_EPISODE_SEEDS):
        first, _ = environment.reset(seed=seed)
        steps = []
        over = False
        hold_steps = (9, 4, 14, 20)[len(episodes) % 4]
        while not over:
            if len(steps) % hold_steps == 0:
                action = random.normal(0, 1.2, environment.action_space.shape).astype(np.float32)
            if task == CHEETAH and not episodes:
                action = REARING * (1 if len(steps) // 15 % 2 else -1)
            observation, reward, terminated, truncated, _ = environment.step(action)
            steps.append((action, observation, reward, terminated))
            over = terminated or truncated
        episodes.append((seed, first, steps))
    environment.close()
    return episodes


def first_difference(task, robot):
    """Where a batch of `robot` first departs from the public task's episodes, or None."""
    batch = walkers.WalkerBatch(robot, 1)
    try:
        for episode, (seed, first, steps) in enumerate(public_episodes(task)):
            if np.abs(batch.reset(0, seed) - first).max() > 1e-6:
                return f"the first observation of episode {episode}"
            for step, (action, observation, reward, terminated) in enumerate(steps):
                ours = [each[0] for each in batch.step(action[None])]
                if np.abs(ours[0] - observation).max() > 1e-6 or abs(ours[1] - reward) > 1e-5 or ours[2] != terminated:
                    return f"step {step} of episode {episode}: {ours} against {observation, reward, terminated}"
    finally:
        batch.close()
    return None


@pytest.mark.parametrize("task", ROBOTS)
def test_whole_episodes_match_the_public_task(task):
    assert first_difference(task, ROBOTS[task]) is None


@pytest.mark.parametrize("task", ROBOTS)
def test_spaces_and_limits_match_the_public_task(task):
    public, batch = make_environment(task), make_batched_task(task, 1)
    assert (batch.observation_space, batch.action_space) == (public.observation_space, public.action_space)
    assert (batch.max_episode_steps, batch.fps) == (public.spec.max_episode_steps, public.metadata["render_fps"])
    batch.close()


def changed_robots():
    for task, robot in ROBOTS.items():
        for field in ("power", "min_height", "max_pitch", "alive_bonus", "effort_weight", "rest_height"):
            value = getattr(robot, field)
            if value is not None and np.isfinite(value):
                yield pytest.param(task, {field: value * 1.1}, id=f"{task}-{field}")
        yield pytest.param(task, {"ends_on_fall": not robot.ends_on_fall}, id=f"{task}-ends_on_fall")
    yield pytest.param(ANT, {"centre_weights": ROBOTS[ANT].centre_weights | {"aux_1": 2}}, id="centre_weights")
    yield pytest.param(CHEETAH, {"off_floor": ()}, id="off_floor")
    yield pytest.param(HUMANOID, {"torque_type": np.float64}, id="torque_type")


@pytest.mark.parametrize(("task", "change"), list(changed_robots()))
def test_the_comparison_notices_a_changed_robot(task, change):
    assert first_difference(task, dataclasses.replace(ROBOTS[task], **change))


@pytest.mark.parametrize(
    ("module", "name"),
    [
        (module, name)
        for module in (walkers, simulation)
        for name, value in vars(module).items()
        if name.isupper() and isinstance(value, float)
    ],
    ids=lambda value: getattr(value, "__name__", value).rpartition(".")[2],
)
def test_the_comparison_notices_a_changed_constant(module, name, monkeypatch):
    monkeypatch.setattr(module, name, getattr(module, name) * 1.005)
    assert any(first_difference(task, ROBOTS[task]) for task in (HUMANOID, ANT))


def test_frames_show_the_robot_over_a_floor_that_moves_under_it():
    batch = make_batched_task("hopper", 1)
    batch.reset(0, seed=0)
    before = batch.render(0)
    for _ in range(30):
        batch.step(np.ones((1, 3), np.float32))
    assert (before.shape, before.dtype) == ((368, 480, 3), np.uint8)
    assert (np.ptp(before, axis=2) > 80).sum() > 1000  # only the robot is colourful
    assert not np.array_equal(before[-40:, :40], batch.render(0)[-40:, :40])


def test_environments_of_a_batch_are_independent_and_can_be_stepped_apart():
    batch, alone = make_batched_task("hopper", 3), make_batched_task("hopper", 1)
    for index in range(3):
        batch.reset(index, seed=index)
    alone.reset(0, seed=2)
    for step, actions in enumerate(np.random.default_rng(0).uniform(-1, 1, (20, 3, 3)).astype(np.float32)):
        indices = [None, [2, 0], [2]][step % 3]
        together = batch.step(actions if indices is None else actions[indices], indices)
        for ours, expected in zip(together, alone.step(actions[2:]), strict=True):
            np.testing.assert_array_equal(ours[2 if indices is None else 0], expected[0])


def test_an_action_that_is_not_a_number_is_refused():
    batch = make_batched_task("hopper", 1)
    batch.reset(0)
    with pytest.raises(SeedpodError, match="not a finite number"):
        batch.step(np.array([[0, np.nan, 0]], np.float32))


def test_other_tasks_have_no_batched_form():
    assert make_batched_task("ReacherBulletEnv-v0", 1) is None


@pytest.mark.skipif(sys.platform != "linux", reason="the bound on memory is for Linux")
def test_a_simulator_with_13_walkers_is_quiet_and_its_memory_is_bounded():
    script = """
import sys, numpy, psutil
from seedpod import make_environment
from seedpod_trainer.tasks.catalog import make_batched_task
make_environment("ReacherBulletEnv-v0").reset()
batch = make_batched_task("ant", 13)
for index in range(13):
    batch.reset(index)
batch.step(numpy.zeros((13, 8), "float32"))
assert "tensorflow" not in sys.modules
print(psutil.Process().memory_info().rss)
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert done.stderr == ""
    assert int(done.stdout) < 550e6  # 14 physics clients of about 31 MB, and Python
