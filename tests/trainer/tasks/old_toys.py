"""Environments written for Gym 0.21 and 0.26. Each pays for repeating the bit that it shows."""

import random

import gym
import numpy as np


class Echo21(gym.Env):
    metadata = {"render.modes": ["rgb_array"], "video.frames_per_second": 12}
    observation_space = gym.spaces.Box(0, 1, (2,), np.float32)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, length=5, by_limit=False):
        self.length, self.by_limit = length, by_limit
        self.seed()

    def seed(self, seed=None):
        self.random = np.random.default_rng(seed)

    def reset(self):
        self.steps, self.start = 0, random.random()
        return self.observe()

    def observe(self):
        self.bit = int(self.random.integers(2))
        return np.array([self.bit, self.start])

    def step(self, action):
        self.steps += 1
        reward, done = int(action == self.bit), self.steps == self.length
        return self.observe(), reward, done, {"TimeLimit.truncated": True} if done and self.by_limit else {}

    def render(self, mode="human"):
        return np.full((16, 16, 3), 255 * self.bit, np.uint8) if mode == "rgb_array" else None


class Echo26(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 12}
    observation_space = gym.spaces.Dict({"bit": gym.spaces.Discrete(2)})
    action_space = gym.spaces.Discrete(2)

    def __init__(self, render_mode=None, pay=1):
        self.render_mode, self.pay = render_mode, pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {"fresh": True}

    def observe(self):
        self.bit = int(self.np_random.integers(2))
        return {"bit": self.bit}

    def step(self, action):
        reward = self.pay * (action == self.bit)
        return self.observe(), reward, False, False, {}

    def render(self):
        return np.full((16, 16, 3), 255 * self.bit, np.uint8) if self.render_mode == "rgb_array" else None


def made_by_gym():
    return gym.wrappers.TimeLimit(Echo26(), 5)


gym.register("Echo21-v0", Echo21, max_episode_steps=3)
gym.register("Echo26-v0", Echo26, max_episode_steps=5, kwargs={"pay": 2})
