"""Write a Minari dataset from a script: 25 episodes of a car that rocks its way up a hill.

    python examples/demonstrate.py demos/car-v0

For a joystick, make the environment with render_mode="human", and let `choose_action` read the stick.
"""

import sys
from pathlib import Path

import gymnasium
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage


def choose_action(observation):
    """Push the way that the car is moving."""
    _, velocity = observation
    return np.float32([0.5 if velocity > 0 else -0.5])


def play(env, policy, seed):
    observation, _ = env.reset(seed=seed)
    episode = EpisodeBuffer(seed=seed, observations=[observation], actions=[])
    terminated = truncated = False
    while not (terminated or truncated):
        action = policy(observation)
        observation, reward, terminated, truncated, _ = env.step(action)
        episode.observations.append(observation)
        episode.actions.append(action)
        episode.rewards.append(reward)
        episode.terminations.append(terminated)
        episode.truncations.append(truncated)
    return episode


def main(folder):
    env = gymnasium.make("MountainCarContinuous-v0")
    folder.mkdir(parents=True)
    data_folder = folder.absolute() / "data"  # Minari 0.6 fails on a relative path
    storage = MinariStorage.new(data_folder, env.observation_space, env.action_space)
    storage.update_metadata({"dataset_id": "car-v0", "minari_version": minari.__version__})
    for seed in range(25):
        storage.update_episodes([play(env, choose_action, seed)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
