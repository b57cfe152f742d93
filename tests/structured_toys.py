"""A task whose actions are a nested Dict of continuous and discrete parts."""

import gymnasium
import numpy as np
from gymnasium import spaces


class PickUp(gymnasium.Env):
    """One step: reach the target, pick the tool that suits the object, and squeeze and set the valve as it needs.

    One wrong choice makes the reward 0. With `masks`, one of the wrong tools is out of reach.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    observation_space = spaces.Dict(target=spaces.Box(2, 8, (2,)), object=spaces.Discrete(3))
    action_space = spaces.Dict(
        hand=spaces.Tuple(
            [spaces.Discrete(3, start=1), spaces.Dict(valve=spaces.MultiBinary(1), force=spaces.Box(-4, 0, ()))]
        ),
        arm=spaces.Box(0, 10, (2,), np.float64),
    )

    def __init__(self, masks=False, render_mode=None):
        self.masks = masks
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = {"target": self.np_random.uniform(2, 8, 2).astype(np.float32), "object": self.np_random.integers(3)}
        self.tools = np.ones(3, np.int8)
        if not self.masks:
            return self.seen, {}
        self.tools[(self.seen["object"] + self.np_random.integers(1, 3)) % 3] = 0
        return self.seen, {"action_mask": {"arm": None, "hand": (self.tools, None)}}

    def step(self, action):
        assert list(action) == ["hand", "arm"] and type(action["hand"]) is tuple, action
        tool, fingers = action["hand"]
        assert self.action_space["arm"].contains(action["arm"]) and -4 <= fingers["force"] <= 0, action
        assert self.tools[tool - 1], "a masked tool was chosen"
        kind = self.seen["object"]
        errors = np.append((action["arm"] - self.seen["target"]) / 5, (fingers["force"] + 1 + kind) / 2)
        chose_right = tool == kind + 1 and fingers["valve"][0] == kind % 2
        reward = chose_right * np.exp(-2 * np.sum(errors**2))
        return self.seen, reward, True, False, {"is_success": chose_right and np.abs(errors).max() < 0.25}

    def render(self):
        return np.full((16, 16, 3), 80 * self.seen["object"], np.uint8)
