"""A task whose `render()` does what the file `camera-NAME` in the working directory says."""

import os
import subprocess
import time
from pathlib import Path

import gymnasium
import numpy as np

COLOUR = (200, 40, 0)


def picture(height=21, width=35):
    """Coloured in its top left quarter, and black elsewhere."""
    frame = np.zeros((height, width, 3), np.uint8)
    frame[: height // 2, : width // 2] = COLOUR
    return frame


class Camera(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}
    observation_space = gymnasium.spaces.Discrete(1)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, name="a", render_mode=None):
        self.render_mode = render_mode
        file = Path(f"camera-{name}")
        self.kind = file.read_text() if render_mode and file.exists() else "plain"
        if self.kind == "hangs when made":
            time.sleep(1000)

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return 0, 0.0, self.time == 4, False, {}

    def render(self):
        match self.kind:
            case "raises":
                raise RuntimeError("the camera is broken")
            case "crashes" if self.time == 2:
                os._exit(7)
            case "hangs" if self.time == 2:
                subprocess.run(["sh", "-c", "touch hanging; sleep 1000"])
            case "blind":
                return None
            case "floats, channels first":
                return picture().transpose(2, 0, 1) / 255
            case "grows":
                return picture(21 * (1 + self.time), 35 * (1 + self.time))
            case "dark at first":
                return picture().astype(np.float32) if self.time else np.ones((21, 35, 3))
            case "lists":
                return [picture(), picture()] if self.time else []
        return picture()
