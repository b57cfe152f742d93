"""Small tasks for the benchmarks: some that need memory or pixels to solve, and one that only takes time."""

import time

import gymnasium
import numpy as np
from gymnasium import spaces


class KeepEntries(gymnasium.ObservationWrapper):
    """Keeps only some entries of the observation, such as the positions without the velocities."""

    def __init__(self, env: gymnasium.Env, entries: list[int]) -> None:
        super().__init__(env)
        self.entries = entries
        self.observation_space = spaces.Box(-np.inf, np.inf, (len(entries),))

    def observation(self, observation: np.ndarray) -> np.ndarray:
        return observation[self.entries]


class RecallCue(gymnasium.Env):
    """Shows one of two cues for one step, and rewards naming it 20 steps later with 1. Guessing scores 0.5."""

    DELAY = 20
    BLANK = 2  # observations 0 and 1 are the cues
    QUESTION = 3

    observation_space = spaces.Discrete(4)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[int, dict]:
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(2))
        self.steps = 0
        return self.cue, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict]:
        answered = self.steps == self.DELAY
        reward = 1.0 if answered and action == self.cue else 0.0
        self.steps += 1
        observation = self.QUESTION if self.steps == self.DELAY else self.BLANK
        return observation, reward, answered, False, {}


class CatchBall(gymnasium.Env):
    """A ball falls diagonally through a 12 x 12 image, and catching it scores 1. One frame hides its direction."""

    SIZE = 12
    BOTTOM_ROW = SIZE - 1

    observation_space = spaces.Box(0, 255, (SIZE, SIZE), np.uint8)
    action_space = spaces.Discrete(3, start=-1)

    def _observe(self) -> np.ndarray:
        pixels = np.zeros((self.SIZE, self.SIZE), np.uint8)
        pixels[self.BOTTOM_ROW, self.paddle - 1 : self.paddle + 2] = 128
        pixels[self.row, self.column] = 255
        return pixels

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.row = 0
        self.column = int(self.np_random.integers(self.SIZE))
        self.direction = int(self.np_random.integers(-1, 2))
        self.paddle = 5  # the middle one of its three columns
        return self._observe(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        if not 0 <= self.column + self.direction < self.SIZE:
            self.direction = -self.direction
        self.row += 1
        self.column += self.direction
        self.paddle = min(max(self.paddle + int(action), 1), self.SIZE - 2)
        landed = self.row == self.BOTTOM_ROW
        caught = landed and abs(self.column - self.paddle) <= 1
        return self._observe(), float(caught), landed, False, {}


class SleepEachStep(gymnasium.Env):
    """Sleeps at each step instead of computing, so that many pods can run side by side on a few cores."""

    observation_space = spaces.Box(-1, 1, (8,))
    action_space = spaces.Box(-1, 1, (2,))

    def __init__(self, seconds: float = 0.001) -> None:
        self.seconds = seconds

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.observation = self.np_random.uniform(-1, 1, 8)
        self.steps = 0
        return self.observation, {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        time.sleep(self.seconds)
        self.steps += 1
        reward = -abs(float(action[0] - self.observation[0]))
        return self.observation, reward, False, self.steps == 100, {}
