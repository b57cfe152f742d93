"""A task that trains in moments, and misbehaves when files tell it to."""

import logging
import os
import time
from pathlib import Path

import gymnasium
import numpy as np


class Dial(gymnasium.Env):
    """One step an episode. `info` reports `setting`, so the right ranking is known without any learning."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}
    observation_space = gymnasium.spaces.Box(-1, 1, (1,), np.float32)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, setting=0, render_mode=None):
        self.setting, self.render_mode = setting, render_mode
        logging.getLogger("seedpod").warning("the dial is stiff")
        with Path("cpus").open("a") as file:
            print(os.environ.get("SEEDPOD_CPUS"), file=file)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        print("chatter")
        if os.path.exists(f"crash-{self.setting}"):
            raise RuntimeError("the dial broke")
        if os.path.exists("slow"):
            time.sleep(0.02)
        return np.zeros(1, np.float32), float(action), True, False, {"setting": self.setting}

    def render(self):
        return np.zeros((32, 32, 3), np.uint8)
