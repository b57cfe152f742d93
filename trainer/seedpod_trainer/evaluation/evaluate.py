"""Evaluating a stored policy: in simulator processes, or in a window."""

import time
from contextlib import closing

from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.workers.pool import WAVE, SimulatorPool, evaluation_seeds
from seedpod_trainer.environments.batch import Episode
from seedpod_trainer.environments.errors import blamed_on


def evaluate(spec: TrainSpec, snapshot: Snapshot) -> list[Episode]:
    """The same episodes that training scores."""
    episodes = spec.evaluation.episodes
    with closing(SimulatorPool(spec, -(-episodes // WAVE), lambda: None)) as simulators:
        return simulators.evaluate(snapshot, episodes)


def show(spec: TrainSpec, snapshot: Snapshot) -> list[Episode]:
    """Those episodes one after another in the environment's own window, no faster than real time."""
    from seedpod_trainer.collection.simulator import Simulator  # brings in PyBullet

    episodes = []
    for seed in evaluation_seeds(spec.evaluation.episodes):
        with blamed_on(spec.task), Simulator(spec, lambda: None).trial(snapshot, [seed], "human") as collector:
            due = time.monotonic()
            for _ in collector.play(snapshot):
                collector.batch.render()
                due += 1 / collector.batch.fps
                time.sleep(max(0.0, due - time.monotonic()))
            episodes += collector.take_episodes()
    return episodes
