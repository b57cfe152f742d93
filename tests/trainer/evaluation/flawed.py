"""Environments that each have one of the flaws that `seedpod check` looks for."""

import random

import gymnasium
import numpy as np
from gymnasium import spaces

from seedpod_trainer.tasks.bullet.engine import asset, bullet


class Walk(gymnasium.Env):
    """A walk along a line, in which standing still is masked. It is correct unless it is given a `flaw`."""

    metadata = {"render_modes": ["rgb_array"]}
    observation_space = spaces.Box(-100, 100, (1,), np.float32)
    action_space = spaces.Discrete(3, start=-1)

    def __init__(self, flaw=None, render_mode=None):
        self.flaw = flaw
        self.render_mode = render_mode
        if flaw == "text":
            self.observation_space = spaces.Text(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        self.x = {"unseeded": random.Random().random(), "constant": 0.0, "bounds": 500.0}.get(
            self.flaw, self.np_random.random()
        )
        return np.array([self.x]), self.info()

    def info(self):
        return {"action_mask": np.array([0, 0, 0] if self.flaw == "mask" else [1, 0, 1])}

    def step(self, action):
        assert action != 0, "a masked action was taken"
        if self.flaw == "chatty":
            print("stepping")
        if self.flaw == "raises":
            raise KeyError("the wheels came off")
        self.steps += 1
        if self.flaw != "endless":
            self.x = np.clip(self.x + action, -99, 600)
        observation = np.array([self.x] * (2 if self.flaw == "shape" else 1))
        reward = np.nan if self.flaw == "nan" else 1.0
        return observation, reward, self.steps == 10 and self.flaw != "endless", False, self.info()

    def render(self):
        return None if self.flaw == "blind" else np.zeros((8, 8, 3), np.uint8)


class Ball(gymnasium.Env):
    """With `shared`, it makes the usual mistake: it connects, and then talks to the default client."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,), np.float32)
    action_space = spaces.Box(-1, 1, (3,), np.float32)

    def __init__(self, shared):
        self.connection = bullet.connect(bullet.DIRECT)
        self.client = {} if shared else {"physicsClientId": self.connection}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        bullet.resetSimulation(**self.client)
        self.ball = bullet.loadURDF(asset("cube_small.urdf"), self.np_random.random(3), **self.client)
        return self.observe(), {}

    def observe(self):
        return np.array(bullet.getBasePositionAndOrientation(self.ball, **self.client)[0], np.float32)

    def step(self, action):
        bullet.resetBaseVelocity(self.ball, action, **self.client)
        bullet.stepSimulation(**self.client)
        return self.observe(), 0.0, False, False, {}

    def close(self):
        bullet.disconnect(self.connection)
