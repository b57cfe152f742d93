"""Tasks that are each built to go wrong in one way."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Task(gymnasium.Env):
    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def observe(self):
        self.shown = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.shown

    def step(self, action):
        self.time += 1
        reward = float(self.reward(np.ravel(action)[0]))
        return self.observe(), reward, self.ends(), False, {}

    def ends(self):
        return self.time == 2


class Healthy(Task):
    def reward(self, action):
        return -((action - self.shown[0] / 2) ** 2)


class Endless(Healthy):
    def ends(self):
        return False


class OutOfReach(Task):
    """It pays only for an action that its space does not have."""

    def reward(self, action):
        return action > 2


class Timid(Task):
    """Each move costs dearly, so the policy stops moving before it finds the prize."""

    def reward(self, action):
        return 100 * (0.99 < action < 0.9901) - abs(action) ** 0.25


class TooWeak(Task):
    def reward(self, action):
        return -abs(action - 5)

    def ends(self):
        return True


class Blind(Task):
    """The reward depends on a target that the observation does not show."""

    action_space = spaces.Discrete(2)

    def reward(self, action):
        return action == self.np_random.integers(2)

    def ends(self):
        return True


class Far(TooWeak):
    """Its best action is many updates away."""

    action_space = spaces.Box(-np.inf, np.inf, (1,))

    def reward(self, action):
        return -abs(action - 100)
