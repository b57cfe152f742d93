"""Which algorithm a run uses."""

from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.algorithms.base import Algorithm
from seedpod_trainer.algorithms.ppo.algorithm import PPO
from seedpod_trainer.environments.batch import Team


def make_algorithm(spec: TrainSpec, teams: dict[str, Team]) -> Algorithm:
    """The run's algorithm, untrained."""
    return PPO(spec, teams)
