"""Small runs for the trainer's tests."""

import subprocess
import sys
import time
from dataclasses import astuple
from types import SimpleNamespace

import numpy as np

import seedpod
from seedpod_core.runs import RunStore
from seedpod_trainer.algorithms.ppo.state import PpoState
from seedpod_trainer.run.checkpoint_files import CheckpointContents

SMALL = {
    "workers": 0,
    "environment.count": 8,
    "ppo.rolloutSteps": 32,
    "ppo.minibatchSize": 128,
    "ppo.epochs": 4,
    "ppo.learningRate": 3e-3,
    "network.policyLayers": [32],
    "network.valueLayers": [32],
    "evaluation.every": 10**9,
}
ROLLOUT = 256


def train(toy, out, updates, settings=None, **args):
    settings = SMALL | {"environment.args": args} | (settings or {})
    return seedpod.train(f"tests.toys:{toy}", out, steps=updates * ROLLOUT, settings=settings)


def state_of(run, checkpoint="latest"):
    """The step of a PPO run's checkpoint, and the state of each of its policies."""
    contents = CheckpointContents.from_files(RunStore(run).load(checkpoint)[1])
    policies = {name: PpoState.decode(actor, contents.states[name]) for name, actor in contents.snapshot.actors.items()}
    return SimpleNamespace(step=contents.snapshot.step, policies=policies)


def numbers_of(state):
    """Every number of a state that learning changes, by kind."""
    policies = state.policies.values()
    moments = [one for policy in policies for one in (policy.returns, *policy.actor.normalizers.values())]
    kinds = {
        "weights": [array for p in policies for array in (*p.actor.weights.values(), *p.value_weights.values())],
        "adam": [array for p in policies for array in (p.first_moment, p.second_moment, p.adam_steps)],
        "statistics": [number for one in moments for number in astuple(one)],
        "others": [state.step, *(policy.kl_penalty for policy in policies)],
    }
    return {kind: np.concatenate([np.ravel(array) for array in arrays]) for kind, arrays in kinds.items()}


def command(*words, **options):
    """Start `seedpod`."""
    line = [sys.executable, "-m", "seedpod", *map(str, words)]
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)


def has_checkpoint(run, beyond=0):
    store = RunStore(run)
    return store.exists() and any(checkpoint.step > beyond for checkpoint in store.checkpoints())
