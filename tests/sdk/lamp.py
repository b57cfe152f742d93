"""A task whose scores under other settings are known without any learning."""

import gymnasium
import numpy as np


class Lamp(gymnasium.Env):
    """Three steps that each pay `power`, less a thousandth of the action's square. Too much power blows it."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}
    observation_space = gymnasium.spaces.Box(-1, 1, (1,), np.float32)
    action_space = gymnasium.spaces.Box(-1, 1, (1,), np.float32)

    def __init__(self, power=1, render_mode=None):
        self.power, self.render_mode = power, render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seed, self.steps = seed or 0, 0
        return self.np_random.uniform(-1, 1, 1).astype(np.float32), {}

    def step(self, action):
        if self.power > 100:
            raise RuntimeError("the lamp blew")
        self.steps += 1
        observation = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        reward = self.power - float(action[0]) ** 2 / 1000
        return observation, reward, self.steps == 3, False, {"power": self.power, "lastDigit": self.seed % 10}

    def render(self):
        return np.full((32, 32, 3), (20 * self.power, 20 * (self.seed % 10), 0), np.uint8)
