"""Environments and wrappers that teach, and that report in `info`."""

import math
from collections import deque

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv


class School(gymnasium.Env):
    """Episodes of four steps, each paying -1, with a hit in the second. It counts its steps and the scores it gets."""

    observation_space = action_space = spaces.Discrete(2)

    def __init__(self):
        self.level = 0
        self.scores = deque(maxlen=50)

    def on_training_score(self, step, score):
        self.scores.append((step, score))

    def save_training_state(self):
        return {"level": self.level, "scores": self.scores, 7: np.array([-math.inf])}

    def load_training_state(self, state):
        assert state[7][0] == -math.inf
        self.level = state["level"]
        self.scores = state["scores"]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        self.level += 1
        info = {"level": self.level, "told": len(self.scores), "terms": {"ctrl": -self.time}, "hit": self.time == 2}
        if self.time == 3:
            info["rare"] = 5
        return 0, -1.0, self.time == 4, False, info


class Bonus(gymnasium.Wrapper):
    def __init__(self, env, bonus=1):
        super().__init__(env)
        self.bonus = bonus

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward + self.bonus, *rest


class Forgetful(gymnasium.Wrapper):
    def on_training_score(self, step, score):
        self.score = score


class HalfDone(gymnasium.Wrapper):
    def save_training_state(self):
        return 0


def sync(num_envs):
    return SyncVectorEnv([School] * num_envs)


def in_processes(num_envs):
    return AsyncVectorEnv([School] * num_envs)
