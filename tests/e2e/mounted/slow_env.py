"""An environment that sleeps, so that a real trainer stays in mid-run at little cost."""

import time
from pathlib import Path

import gymnasium
import numpy as np

SPEED_UP_FILE = Path("/tmp/speed_up")


class SlowEnv(gymnasium.Env):
    """Each step takes `delay` seconds, until the pod has the file /tmp/speed_up."""

    observation_space = gymnasium.spaces.Box(-1, 1, (2,))
    action_space = gymnasium.spaces.Discrete(2)
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, delay=0.0, broken=False, render_mode=None):
        self.delay = delay
        self.broken = broken
        self.render_mode = render_mode
        self.steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.time += 1
        self.steps += 1
        if self.broken and self.steps > 3:
            raise ZeroDivisionError("the wheel came off")
        if self.delay and not SPEED_UP_FILE.exists():
            time.sleep(self.delay)
        return self.np_random.uniform(-1, 1, 2).astype(np.float32), float(action), False, self.time >= 8, {}

    def render(self):
        return np.full((32, 32, 3), 30 * self.time, np.uint8)
