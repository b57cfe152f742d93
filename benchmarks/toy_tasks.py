"""Tasks that cannot be solved without memory or without reading pixels, and one that only takes time."""

import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Keep(gymnasium.ObservationWrapper):
    """Only some entries of the observation: the positions, say, without the velocities."""

    def __init__(self, env: gymnasium.Env, entries: list[int]) -> None:
        super().__init__(env)
        self.entries = entries
        self.observation_space = spaces.Box(-np.inf, np.inf, (len(entries),))

    def observation(self, observation: np.ndarray) -> np.ndarray:
        return observation[self.entries]


class Cue(gymnasium.Env):
    """Shows one of two cues for one step, and pays 1 for naming it 20 steps later. Chance is 0.5."""

    observation_space = spaces.Discrete(4)  # the two cues, darkness, and the question
    action_space = spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[int, dict]:
        super().reset(seed=seed)
        self.cue, self.time = int(self.np_random.integers(2)), 0
        return self.cue, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict]:
        asked = self.time == 20
        self.time += 1
        return 3 if self.time == 20 else 2, float(asked and action == self.cue), asked, False, {}


class Catch(gymnasium.Env):
    """A ball falls at a slant through a 12 x 12 picture. Catching it pays 1. One frame does not show the slant."""

    observation_space = spaces.Box(0, 255, (12, 12), np.uint8)
    action_space = spaces.Discrete(3, start=-1)

    def picture(self) -> np.ndarray:
        pixels = np.zeros((12, 12), np.uint8)
        pixels[11, self.paddle - 1 : self.paddle + 2], pixels[self.row, self.column] = 128, 255
        return pixels

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.row, self.column, self.paddle = 0, int(self.np_random.integers(12)), 5
        self.slant = int(self.np_random.integers(-1, 2))
        return self.picture(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.slant = self.slant if 0 <= self.column + self.slant < 12 else -self.slant
        self.row, self.column = self.row + 1, self.column + self.slant
        self.paddle = min(max(self.paddle + int(action), 1), 10)
        landed = self.row == 11
        return self.picture(), float(landed and abs(self.column - self.paddle) <= 1), landed, False, {}


class Sleeper(gymnasium.Env):
    """Sleeps at each step instead of computing, so that many pods can run side by side on a few cores."""

    observation_space = spaces.Box(-1, 1, (8,))
    action_space = spaces.Box(-1, 1, (2,))

    def __init__(self, seconds: float = 0.001) -> None:
        self.seconds = seconds

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.seen, self.time = self.np_random.uniform(-1, 1, 8), 0
        return self.seen, {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        time.sleep(self.seconds)
        self.time += 1
        return self.seen, -abs(float(action[0] - self.seen[0])), False, self.time == 100, {}
