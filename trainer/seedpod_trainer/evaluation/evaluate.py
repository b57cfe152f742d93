"""Evaluating a stored policy: in simulator processes, or in a window."""

import time
from contextlib import closing

from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.workers.pool import SimulatorPool, evaluation_seeds
from seedpod_trainer.environments.batch import Episode
from seedpod_trainer.environments.errors import reporting_environment_errors


def evaluate(spec: TrainSpec, snapshot: Snapshot, first_seed: int | None = None) -> list[Episode]:
    """Play the same episodes that training scores, or those from `first_seed` on, in simulator processes."""
    episodes = spec.evaluation.episodes
    with closing(SimulatorPool(spec, episodes, lambda: None)) as simulators:
        return simulators.evaluate(snapshot, episodes, first_seed)


def evaluate_in_window(spec: TrainSpec, snapshot: Snapshot, first_seed: int | None = None) -> list[Episode]:
    """Play those episodes one after another in the environment's own window, no faster than real time."""
    from seedpod_trainer.collection.simulator import Simulator  # brings in PyBullet

    simulator = Simulator(spec, lambda: None)
    episodes = []
    for seed in evaluation_seeds(spec.evaluation.episodes, first_seed):
        with (
            reporting_environment_errors(spec.task),
            simulator.evaluation_collector(snapshot, [seed], "human") as collector,
        ):
            next_frame_at = time.monotonic()
            for _ in collector.play(snapshot):
                collector.batch.render()
                next_frame_at += 1 / collector.batch.fps
                time.sleep(max(0.0, next_frame_at - time.monotonic()))
            episodes += collector.take_episodes()
    return episodes
