"""The public networks, and how their policies explore in the simulators."""

import subprocess
import sys

import numpy as np
import pytest

import seedpod
from tests.trainer.algorithms.user.driver import Driver
from tests.trainer.algorithms.user.samples import Idle


def test_tensorflow_and_the_simulators_agree_on_images_dicts_and_normalisation():
    spaces = {"environment.args": {"observations": "nested", "actions": "box"}}
    driver = Driver(Idle, "AnySpace", spaces, explore="gaussian", amount=[0.1, 2.0])
    network = driver.instance.network
    target = network.copy()
    network.variables[-2].assign(network.variables[-2] * 100)
    driver.update(2)
    trajectories = driver.collect()
    observation = {part: values[0] for part, values in trajectories.observation.items()}
    mean, std = np.split(trajectories.distribution[0], 2, axis=1)
    np.testing.assert_allclose(network(observation), mean, atol=1e-5)
    np.testing.assert_allclose(std, [[0.1, 2.0]] * 4, rtol=1e-5)
    assert np.abs(target(observation)).max() < 0.1 < np.abs(mean).max() < 1
    assert np.abs(driver.instance.buffer.sample(200, 0.9).action).max() == 1

    critic = seedpod.ValueNetwork(driver.instance.setup, outputs=3, takes_action=True)
    assert critic(observation, mean).shape == (4, 3)
    assert not np.allclose(critic(observation, mean), critic(observation, -mean))
    with pytest.raises(seedpod.InputError, match="each after one batch axis"):
        network(trajectories.observation)


@pytest.mark.parametrize("epsilon", [0, 0.4, 1])
def test_epsilon_greedy_explores_among_the_allowed_options(epsilon):
    driver = Driver(Idle, settings={"environment.args.masks": "key"}, explore="epsilon_greedy", amount=epsilon)
    trajectories = driver.collect(400)  # Signal raises at a forbidden action, and allows two of its three
    observation = {"vector": trajectories.observation["vector"][:-1].reshape(1600, -1)}
    best = np.argmax(driver.instance.network(observation, trajectories.mask.reshape(1600, -1)), axis=1)
    is_greedy = trajectories.action.ravel() == best
    assert is_greedy.mean() == pytest.approx(1 - epsilon / 2, abs=0.04)
    probability = np.where(is_greedy, 1 - epsilon / 2, epsilon / 2)
    np.testing.assert_allclose(np.exp(trajectories.log_probability.ravel()), probability, rtol=1e-5)


def test_a_collector_needs_neither_the_users_class_nor_tensorflow():
    script = """
import sys
from seedpod import Algorithm, Collector, PolicyNetwork, ReplayBuffer, Setup, Transitions, ValueNetwork
with Collector("cartpole", settings={"algorithm": "absent:Class", "workers": 0}) as collector:
    print(len(collector.collect(3).trajectories["policy"].reward), "tensorflow" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "3 False\n"
