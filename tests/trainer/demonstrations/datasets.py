"""Datasets of scripted policies, written with Minari's own functions as a user would."""

import os
import warnings
from unittest import mock

import minari
import numpy as np
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer


def stacked(space, values):
    if isinstance(space, spaces.Dict):
        return {key: stacked(inner, [value[key] for value in values]) for key, inner in space.items()}
    return np.array(values, space.dtype)


def play(env, policy, seed):
    observation, info = env.reset(seed=seed)
    observations, infos, results = [observation], [info], []
    while not results or not any(results[-1][2:]):
        action = policy(env, observation)
        observation, reward, terminated, truncated, info = env.step(action)
        observations.append(observation)
        infos.append(info)
        results.append((action, reward, bool(terminated), bool(truncated)))
    actions, rewards, terminations, truncations = map(list, zip(*results, strict=True))
    masks = {"action_mask": np.array([info["action_mask"] for info in infos])} if "action_mask" in info else {}
    observations = stacked(env.observation_space, observations)
    return EpisodeBuffer(None, seed, None, observations, np.array(actions), rewards, terminations, truncations, masks)


def write(folder, env, buffers):
    """`folder` is named as in `name-v0`."""
    with mock.patch.dict(os.environ, MINARI_DATASETS_PATH=str(folder.parent)), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the author and the like
        spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
        minari.create_dataset_from_buffers(folder.name, buffers, **spaces)
    return str(folder)


def demonstrate(folder, env, policy, episodes=40):
    return write(folder, env, [play(env, policy, seed) for seed in range(episodes)])


def name_the_cue(env, observation):
    return 5 + env.cue


def say_the_target(env, observation):
    return observation["target"]


def head_for_the_goal(env, observation):
    return np.clip((observation["desired_goal"] - observation["achieved_goal"]) / 0.2, -1, 1).astype(np.float32)
