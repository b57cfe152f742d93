"""Vector environments and batches, sound and flawed."""

import threading
from functools import partial

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

import seedpod


class Walk(gymnasium.Env):
    """Ends in both ways at random times, has a mask in `info`, and writes every observation into the same array."""

    observation_space = spaces.Dict({"at": spaces.Box(-99, 99, (2,)), "time": spaces.Discrete(99)})
    action_space = spaces.Discrete(3)

    def __init__(self):
        self.at = np.zeros(2, np.float32)
        self.progress = 0

    def on_training_progress(self, step, steps):
        self.progress = steps

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at[:] = self.np_random.uniform(-1, 1, 2)
        self.time = 0
        return self.view()

    def view(self):
        self.mask = np.arange(3) != self.np_random.integers(3)
        return {"at": self.at, "time": self.time}, {"action_mask": self.mask, "progress": self.progress}

    def step(self, action):
        assert self.mask[action]
        self.at += action - 1
        self.time += 1
        terminated, truncated = self.np_random.random(2) < 0.15
        observation, info = self.view()
        if self.time == 1:
            info["first"] = float(self.at[0])
        return observation, float(self.at[1]), terminated, truncated, info


class CopiedWalk(Walk):
    """Gymnasium's SAME_STEP keeps the last observation without copying it."""

    def view(self):
        observation, info = super().view()
        return observation | {"at": self.at.copy()}, info


def walks(num_envs, mode="NextStep", processes=False):
    kind = partial(AsyncVectorEnv, context="spawn") if processes else SyncVectorEnv
    return kind([CopiedWalk if mode == "SameStep" else Walk] * num_envs, copy=False, autoreset_mode=mode)


def three_walks():
    return walks(3, "Disabled")


class Gripping(Walk):
    """Its reward is the Box action, plus 10 times the Discrete one."""

    action_space = spaces.Dict({"arm": spaces.Box(-1, 1, (1,)), "hand": spaces.Tuple([spaces.Discrete(3)])})

    def step(self, action):
        observation, _, *rest = super().step(action["hand"][0])
        return observation, action["arm"][0] + 10 * action["hand"][0], *rest


def grippers(num_envs):
    return SyncVectorEnv([Gripping] * num_envs, autoreset_mode="Disabled")


def threaded(num_envs):
    env = walks(num_envs)
    for _ in range(2):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    return env


def counting_threads(num_envs, num_threads=0):
    assert num_threads == 1
    return walks(num_envs)


def one_with_a_count(num_envs=7):
    assert num_envs  # an ordinary environment, whose parameter means something else
    return gymnasium.wrappers.TransformReward(Walk(), lambda _: num_envs)


class Sliders(seedpod.Batch):
    """Push a point to 0. `flaw` breaks one of the rules."""

    observation_space = spaces.Box(-9, 9, (1,))
    action_space = spaces.Box(-1, 1, (1,))
    max_episode_steps = 8

    def __init__(self, num_envs, flaw=None):
        self.x = np.zeros((num_envs, 1), np.float32)
        self.speed = np.zeros((num_envs, 1), np.float32)
        self.flaw = flaw
        self.steps = 0

    def reset(self, index, seed):
        self.x[index] = np.random.default_rng(None if self.flaw == "unseeded" else seed).uniform(-1, 1)
        self.speed[slice(None) if self.flaw == "resets all" else index] = 0
        return self.x if self.flaw == "returns all" else self.x[index]

    def step(self, actions):
        self.speed = 0.1 * self.speed + 0.5 * actions
        self.x += self.speed
        error = np.abs(self.x[:, 0])
        rewards = {"mean": np.full(len(error), -error.mean()), "scalar": -error.sum()}.get(self.flaw, -error)
        result = (self.x, rewards, error > 5, {"is_success": error < 0.15})
        return result[:3] if self.flaw == "no info" else result


class DrawnSliders(Sliders):
    def render(self, index):
        frame = np.zeros((16, 32, 3), np.uint8)
        frame[:, int(np.clip(16 + 8 * self.x[index, 0], 0, 31))] = 255
        return frame


def unsized():
    return Sliders(4)
