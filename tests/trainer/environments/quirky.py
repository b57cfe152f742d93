"""Small environments with the habits and limits of other people's simulators."""

import fcntl
import random
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Drift(gymnasium.Env):
    """Three steps from a seeded start. With `log`, it adds a line to that file whenever it is made."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float64)
    action_space = spaces.Box(-1, 1, (1,), np.float32)

    def __init__(self, log=None, quirk=None, offset=0):
        self.quirk = quirk
        self.offset = offset
        self.episodes = 0
        self.layout = np.random.rand() if quirk == "random layout" else 0
        if quirk == "unseeded layout":
            self.layout = random.Random().random()
        if log:
            with open(log, "a") as file:
                print("made", file=file)

    def draw(self):
        return self.np_random.random()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episodes += 1
        self.steps = 0
        self.x = self.draw()
        return self.observe(), {}

    def observe(self):
        return np.array([self.offset + round(30 * self.x)])

    def step(self, action):
        self.steps += 1
        self.x += self.draw() * float(action[0])
        bonus = {
            "first differs": self.episodes == 1,
            "wears out": self.episodes > 4,
            "unseeded": random.Random().random(),
        }.get(self.quirk, self.layout)
        return self.observe(), self.x + bonus, self.steps == 3, False, {"clock": time.perf_counter()}


class GlobalDraws(Drift):
    def draw(self):
        return np.random.normal() + random.random()


class OnePerProcess(Drift):
    """Closing it does not make room for another."""

    made = False

    def __init__(self, quirk=None):
        if OnePerProcess.made:
            raise RuntimeError("the engine is already running")
        OnePerProcess.made = True
        super().__init__(quirk=quirk)


class Licensed(Drift):
    """The machine has `licences` of it, which are locks on files in `folder`."""

    def __init__(self, folder, licences):
        super().__init__()
        for number in range(licences):
            self.licence = open(f"{folder}/{number}.lock", "w")  # noqa: SIM115 - held until close()
            try:
                fcntl.flock(self.licence, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            except BlockingIOError:
                self.licence.close()
        raise RuntimeError("no licence is free")

    def close(self):
        self.licence.close()


class Heavy(Drift):
    def __init__(self, log):
        super().__init__(log)
        self.scene = np.ones(40 * 2**20, np.uint8)


class Informative(Drift):
    def step(self, action):
        observation, *_ = super().step(action)
        info = {
            "zero_d": np.array(2.0),
            "one": np.array([[3]]),
            "flag": np.array(True),
            "return": 4,
            "length": np.float32(5),
            "return/shaping": 6,
            "pair": np.ones(2),
            "text": np.array("7"),
        }
        return observation, 1.0, True, False, info


class Board(gymnasium.Env):
    """One cell is `mark`, or else `high`. Say whether it is in the right half."""

    action_space = spaces.Discrete(2)

    def __init__(self, low=0, high=255, mark=None):
        self.observation_space = spaces.Box(low, high, (8, 8), np.uint8)
        self.mark = mark or high

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.board = self.observation_space.low.copy()
        row, self.column = self.np_random.integers(8, size=2)
        self.board[row, self.column] = self.mark
        return self.board, {}

    def step(self, action):
        return self.board, float(action == (self.column >= 4)), True, False, {}
