"""Replay buffers filled by the real collector."""

import numpy as np

from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import with_settings
from seedpod_trainer.algorithms.registry import make_algorithms, take_snapshot
from seedpod_trainer.algorithms.replay.buffer import RowBuffer
from seedpod_trainer.algorithms.setup import AlgorithmSetup
from seedpod_trainer.collection.simulator import Simulator


def filled(task, rollouts, size=10_000, settings=None, **args):
    """A buffer, its setup, and the trajectories that went into it. `rollouts` lists their lengths."""
    settings = {"algorithm": "sac", "environment.count": 3, "environment.args": args} | (settings or {})
    spec = resolve(with_settings({"task": task}, settings))
    simulator = Simulator(spec, lambda: None)
    teams = simulator.start(range(spec.environment.count), 0)
    snapshot = take_snapshot(make_algorithms(spec, teams), teams, 0)
    setup = AlgorithmSetup(spec, teams["policy"], np.random.default_rng(0))
    buffer = RowBuffer(setup, size)
    collected = [simulator.collect(snapshot, 0, steps).trajectories["policy"] for steps in rollouts]
    for trajectories in collected:
        buffer.add(trajectories)
    return buffer, setup, collected
