"""`seedpod.bullet.Robots`, and the quadruped that is built on it."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import seedpod
from benchmarks.plain_quadruped import PlainQuadruped
from examples.quadruped import FEET, STANDING, Quadruped
from seedpod.bullet import Robots, asset

A1 = asset("a1/a1.urdf")
TURNED_LEFT = (0, 0, np.sqrt(0.5), np.sqrt(0.5))


@pytest.fixture
def robots():
    with closing(Robots(A1, 2)) as robots:
        yield robots


def stand(robots, steps):
    for _ in range(steps):
        robots.step_to(np.array([STANDING] * 2))


def test_joints_come_in_the_order_of_the_file(robots):
    legs, parts = ("FR", "FL", "RR", "RL"), ("hip", "upper", "lower")
    assert robots.joint_names == [f"{leg}_{part}_joint" for leg in legs for part in parts]
    angles = STANDING + np.arange(12) / 100
    robots.reset(1, (1, 2, 3), angles)
    state = robots.read([1])
    np.testing.assert_allclose(state.angles[0], angles)
    np.testing.assert_allclose(state.position[0], (1, 2, 3))
    assert ((robots.joint_limits[:, 0] < angles) & (angles < robots.joint_limits[:, 1])).all()


def test_velocities_are_in_the_frame_of_the_base(robots):
    robots.reset(0, (0, 0, 1), STANDING, orientation=TURNED_LEFT)
    robots.push(0, (1, 0, 0))
    np.testing.assert_allclose(robots.read([0]).velocity[0], (0, -1, 0), atol=1e-6)


def test_servos_hold_a_robot_up_and_without_torque_it_sinks(robots):
    robots.reset(0, (0, 0, 0.32), STANDING)
    robots.reset(1, (0, 0, 9), STANDING)
    stand(robots, 25)
    assert robots.touching(FEET).tolist() == [[True] * 4, [False] * 4]
    assert robots.read().position[0, 2] == pytest.approx(0.29, abs=0.02)
    for _ in range(25):
        robots.step_with(np.zeros((2, 12)))
    assert robots.read().position[0, 2] < 0.15


def test_friction_decides_how_far_a_robot_slides(robots):
    for index, friction in enumerate((0.05, 0.3)):
        robots.reset(index, (0, 0, 0.3), STANDING, friction=friction)
    stand(robots, 10)
    for index in range(2):
        robots.push(index, (2, 0, 0))
    stand(robots, 25)
    slippery, rough = robots.read().position[:, 0]
    assert slippery > 1.5 * rough > 0


def test_a_payload_lasts_for_one_episode(robots):
    heights = []
    for payload in (0, 300, 0):
        robots.reset(0, (0, 0, 0.3), STANDING, payload=payload)
        stand(robots, 20)
        heights.append(robots.read().position[0, 2])
    assert heights[0] == heights[2] > heights[1] + 0.05


def test_unknown_names_are_explained(robots):
    with pytest.raises(seedpod.InputError, match=r"no moving link 'FR_toe'. It has: trunk, FR_hip"):
        robots.touching(["FR_toe"])
    with pytest.raises(seedpod.InputError, match=r"no URDF file at nothing\.urdf"):
        Robots("nothing.urdf", 1)


def test_the_example_is_short_public_and_sound():
    source = (Path(__file__).parents[3] / "examples" / "quadruped.py").read_text()
    assert source.count("\n") < 200 and "seedpod_" not in source
    report = seedpod.check("examples/quadruped.yaml")
    assert {finding.status for finding in report.findings if finding.name != "speed"} == {"ok"}, report


def test_the_benchmarks_plain_environment_is_the_same_task():
    with closing(Quadruped(1)) as batch, closing(PlainQuadruped(merge_links=True)) as plain:
        np.testing.assert_array_equal(batch.reset(0, 3), plain.reset(seed=3)[0])
        for action in np.random.default_rng(0).uniform(-0.3, 0.3, (260, 12)).astype(np.float32):
            observations, rewards, fell, _ = batch.step(action[None])
            observation, reward, terminated, _, _ = plain.step(action)
            np.testing.assert_allclose(observations[0], observation, atol=1e-5)
            assert (rewards[0], fell[0]) == (pytest.approx(reward, abs=1e-5), terminated)
