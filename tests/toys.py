"""Environments with known answers."""

import ctypes
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Counter(gymnasium.Env):
    """Shows its step, in an array that it reuses. Every `length` steps it ends, in turn by each way of `endings`."""

    observation_space = spaces.Box(0, 100, (1,))
    action_space = spaces.Box(-0.1, 0.1, (1,))

    def __init__(self, length=3, endings=("terminated", "truncated")):
        self.length = length
        self.endings = endings
        self.episode = -1
        self.buffer = np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        self.episode += 1
        self.buffer[:] = 0
        return self.buffer, {}

    def step(self, action):
        self.buffer += 1
        ending = self.endings[self.episode % len(self.endings)] if self.buffer[0] == self.length else None
        return self.buffer, float(self.buffer[0]), ending == "terminated", ending == "truncated", {}


class Doorstep(gymnasium.Env):
    """One-step episodes that start outside or inside, and always end inside. Only being inside pays, 1 a step.

    Cut off, with a discount of 0.5, inside is worth 2 and outside 1. Really ended, they are worth 1 and 0.
    Bootstrapped from the next episode's start instead, they would be worth 1.5 and 0.5.
    """

    observation_space = spaces.Discrete(2)
    action_space = spaces.Discrete(2)

    def __init__(self, cut=True):
        self.cut = cut

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.inside = int(self.np_random.integers(2))
        return self.inside, {}

    def step(self, action):
        return 1, float(self.inside), not self.cut, self.cut, {}


class Aim(gymnasium.Env):
    """Say the number that is shown. `hint` repeats it, for the value network.

    Each call of the progress hook is logged to the file `diary`.
    """

    action_space = spaces.Box(-1, 1, (1,))
    observation_space = spaces.Dict({"target": spaces.Box(-1, 1, (1,)), "hint": spaces.Box(-1, 1, (1,))})

    def __init__(self, scale=1.0, sign=1, diary=None):
        self.scale = scale
        self.sign = sign
        self.diary = diary

    def on_training_progress(self, step, steps):
        if self.diary:
            with Path(self.diary).open("a") as file:
                print(step, steps, file=file)

    def observe(self):
        self.target = self.np_random.uniform(-0.8, 0.8, 1).astype(np.float32)
        return {"target": self.target, "hint": self.target}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def step(self, action):
        self.time += 1
        miss = float(abs(action[0] - self.sign * self.target[0]))
        info = {"miss": miss, "note": "text", "hit": miss < 0.2}
        return self.observe(), -miss * self.scale, self.time == 4, False, info


class Laggard(Aim):
    """The first copy to step is stuck until a copy in another process begins the second rollout."""

    def __init__(self, folder):
        super().__init__()
        self.folder = Path(folder)

    def on_training_progress(self, step, steps):
        if step:
            (self.folder / "overtaken").touch()

    def step(self, action):
        with suppress(FileExistsError):
            (self.folder / "stuck").touch(exist_ok=False)
            while not (self.folder / "overtaken").exists():
                time.sleep(0.01)
        return super().step(action)


class Shifted(gymnasium.ObservationWrapper):
    """Adds `offset` to each part of a Dict observation."""

    def __init__(self, env, offset):
        super().__init__(env)
        self.offset = offset

    def observation(self, observation):
        return {key: value + self.offset for key, value in observation.items()}


class Throttle(gymnasium.Env):
    """More is better, so nothing but a penalty keeps the policy's mean from drifting far past the bound."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Box(0, 10, (1,))

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, float(action[0]), True, False, {}


class Bonus(gymnasium.RewardWrapper):
    def __init__(self, env, amount):
        super().__init__(env)
        self.amount = amount

    def reward(self, reward):
        return reward + self.amount


class Signal(gymnasium.Env):
    """Shows one of three cues, and pays 1 for naming it, plus `shift`, after `delay` steps in which it is hidden.

    With `pixels` the cue is a bar in an image. With `masks` one wrong answer is illegal, and giving it raises.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    action_space = spaces.Discrete(3, start=5)

    def __init__(self, delay=0, pixels=False, masks=None, shift=0, render_mode=None):
        self.delay = delay
        self.pixels = pixels
        self.masks = masks
        self.shift = shift
        self.render_mode = render_mode
        cue = spaces.Box(0, 255, (9, 9, 1), np.uint8) if pixels else spaces.Box(0, 1, (3,))
        parts = {"cue": cue, "asked": spaces.Discrete(2)}
        if masks == "key":
            parts["action_mask"] = spaces.MultiBinary(3)
        self.observation_space = spaces.Dict(parts)

    def observe(self):
        cue = np.zeros(3, np.float32)
        if self.time == 0:
            cue[self.cue] = 1
        if self.pixels:
            row = np.repeat(cue * 255, 3)
            cue = np.tile(row, (9, 1))[..., None].astype(np.uint8)
        self.allowed = np.ones(3, np.int8)
        if self.masks:
            self.allowed[(self.cue + self.shift + self.np_random.integers(1, 3)) % 3] = 0
        observation = {"asked": int(self.time == self.delay), "cue": cue}
        info = {}
        if self.masks == "key":
            observation["action_mask"] = self.allowed
        elif self.masks == "info":
            info["action_mask"] = self.allowed
        return observation, info

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(3))
        self.time = 0
        return self.observe()

    def step(self, action):
        assert self.allowed[action - 5], "an illegal action was taken"
        asked = self.time == self.delay
        self.time += 1
        observation, info = self.observe()
        correct = action - 5 == (self.cue + self.shift) % 3
        return observation, float(asked and correct), asked, False, info

    def render(self):
        return np.full((15, 21, 3), 60 * self.cue + 5 * self.time, np.uint8)


class Rivals:
    """Two agents play Signal, with different right answers. Blue joins a step late, and red leaves a step early."""

    metadata = Signal.metadata
    possible_agents = ["red_0", "blue_0"]

    def __init__(self, **options):
        self.games = {agent: Signal(shift=shift, **options) for shift, agent in enumerate(self.possible_agents)}
        self.render = self.games["red_0"].render
        self.close = lambda: None

    def observation_space(self, agent):
        return self.games[agent].observation_space

    def action_space(self, agent):
        return self.games[agent].action_space

    def reset(self, seed=None, options=None):
        self.agents = ["red_0"]
        observation, info = self.games["red_0"].reset(seed=seed)
        self.blue_start = self.games["blue_0"].reset(seed=seed and seed + 1)
        return {"red_0": observation}, {"red_0": info}

    def step(self, actions):
        assert sorted(actions) == sorted(self.agents), "exactly the live agents must act"
        results = {agent: self.games[agent].step(action) for agent, action in actions.items()}
        if self.blue_start:
            observation, info = self.blue_start
            results["blue_0"] = (observation, 0.0, False, False, info)
            self.blue_start = None
        self.agents = [agent for agent, result in results.items() if not result[2]]
        return tuple({agent: result[index] for agent, result in results.items()} for index in range(5))


SPACES = {
    "nested": spaces.Dict(
        {
            "z": spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Box(-1, 1, (2, 2), np.float64)]),
            "a": spaces.Dict({"bits": spaces.MultiBinary([2, 2]), "dials": spaces.MultiDiscrete([2, 3], start=[1, 4])}),
            "camera": spaces.Box(0, 255, (3, 10, 12), np.uint8),
            "scalar": spaces.Box(0, 1, ()),
        }
    ),
    "box": spaces.Box(-1, 1, (2,)),
    "unbounded": spaces.Box(-np.inf, np.inf, (2, 2)),
    "lopsided": spaces.Box(np.float32([0, 5, -np.inf]), np.float32([100, np.inf, -3])),
    "discrete": spaces.Discrete(4, start=-2),
    "dials": spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[0, 1], [2, 3]]),
    "bits": spaces.MultiBinary(3),
    "text": spaces.Text(5),
    "sequence": spaces.Dict({"seen": spaces.Sequence(spaces.Discrete(2))}),
}


class AnySpace(gymnasium.Env):
    """Random observations of one of SPACES. It insists on actions of another."""

    def __init__(self, observations="box", actions="box"):
        self.observation_space, self.action_space = SPACES[observations], SPACES[actions]

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.time += 1
        return self.observation_space.sample(), float(np.sum(action)), False, self.time == 5, {}


class Faulty(gymnasium.Env):
    """Goes wrong in the way of `fault` at its step `at`. `pause` slows each step, and `chatter` prints."""

    observation_space = spaces.Box(-1, 1, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, fault=None, at=3, pause=0.0, chatter=False):
        self.fault = fault
        self.at = at
        self.pause = pause
        self.steps = 0
        if chatter:
            print("hello from Python")
            os.write(1, b"hello from C\n")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.uniform(-1, 1, 2), {}

    def step(self, action):
        self.steps += 1
        if self.pause:
            time.sleep(self.pause)
        fault = self.fault if self.steps == self.at else None
        self.misbehave(fault)
        observation = {"nan": [np.nan, 0], "shape": [0, 0, 0]}.get(fault, self.np_random.uniform(-1, 1, 2))
        info = {"action_mask": [0, 0]} if fault == "mask" else {}
        reward = np.inf if fault == "reward" else float(action)
        return observation, reward, self.steps % 10 == 0, False, info

    def misbehave(self, fault):
        if fault == "raise":
            raise RuntimeError("the gearbox is stuck")
        actions = {
            "exit": lambda: sys.exit(3),
            "quit": lambda: os._exit(4),
            "segfault": lambda: ctypes.string_at(0),
            "hang": lambda: time.sleep(3600),
            "breakpoint": lambda: breakpoint(),
        }
        actions.get(fault, lambda: None)()
