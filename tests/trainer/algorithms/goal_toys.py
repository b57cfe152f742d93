"""Goal environments whose rewards can be worked out on paper."""

import gymnasium
import numpy as np
from gymnasium import spaces


class BitFlip(gymnasium.Env):
    """Flip one bit a step until the bits match the goal (Andrychowicz et al. 2017). Every other step costs 1."""

    def __init__(self, bits=4, ends_at_goal=True, bonus=0.0):
        self.bits, self.ends_at_goal, self.bonus = bits, ends_at_goal, bonus
        self.action_space = spaces.Discrete(bits)
        self.observation_space = spaces.Dict(
            {key: spaces.Box(0, 1, (bits,)) for key in ("observation", "achieved_goal", "desired_goal")}
        )

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -(achieved_goal != desired_goal).any(axis=-1).astype(np.float32)

    def show(self):
        return {"observation": self.state.copy(), "achieved_goal": self.state.copy(), "desired_goal": self.goal}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.goal = self.np_random.integers(2, size=(2, self.bits)).astype(np.float32)
        self.goal[0] = 1 - self.state[0]
        self.time = 0
        return self.show(), {}

    def step(self, action):
        self.time += 1
        self.state[action] = 1 - self.state[action]
        reward = float(self.compute_reward(self.state, self.goal, {}))
        success = reward == 0
        terminated = success and self.ends_at_goal
        return self.show(), reward + self.bonus, terminated, self.time == self.bits, {"is_success": success}


class OneGoalAtATime(BitFlip):
    def compute_reward(self, achieved_goal, desired_goal, info):
        return -float((achieved_goal != desired_goal).any())


class SaysWhenItEnds(BitFlip):
    def compute_terminated(self, achieved_goal, desired_goal, info):
        return achieved_goal[..., 0] == desired_goal[..., 0]


class Needle(gymnasium.Env):
    """Move a point to within 0.12 of a goal in a cube, in eight steps. Random moves almost never do."""

    action_space = spaces.Box(-1, 1, (4,))
    observation_space = spaces.Dict({key: spaces.Box(-9, 9, (4,)) for key in ("achieved_goal", "desired_goal")})

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -(np.linalg.norm(achieved_goal - desired_goal, axis=-1) > 0.12).astype(np.float32)

    def show(self):
        return {"achieved_goal": self.position, "desired_goal": self.goal}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.goal = self.np_random.uniform(-0.5, 0.5, (2, 4))
        self.time = 0
        return self.show(), {}

    def step(self, action):
        self.time += 1
        self.position = self.position + 0.2 * action
        reward = float(self.compute_reward(self.position, self.goal, {}))
        return self.show(), reward, reward == 0, self.time == 8, {"is_success": reward == 0}
