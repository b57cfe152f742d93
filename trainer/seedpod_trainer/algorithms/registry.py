"""Which algorithm a run uses."""

from collections.abc import Callable

import numpy as np

from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.algorithms.base import StatefulAlgorithm
from seedpod_trainer.algorithms.ppo.algorithm import PPO
from seedpod_trainer.algorithms.sac.algorithm import SAC
from seedpod_trainer.algorithms.setup import AlgorithmSetup
from seedpod_trainer.environments.batch import Team

_BUILT_IN: dict[str, Callable[[AlgorithmSetup], StatefulAlgorithm]] = {"ppo": PPO, "sac": SAC}


def make_algorithms(spec: TrainSpec, teams: dict[str, Team]) -> dict[str, StatefulAlgorithm]:
    """An untrained algorithm for each policy, by the policy's name."""
    rng = np.random.default_rng(spec.seed)
    return {name: _BUILT_IN[spec.algorithm](AlgorithmSetup(spec, team, rng)) for name, team in teams.items()}


def take_snapshot(algorithms: dict[str, StatefulAlgorithm], teams: dict[str, Team], step: int) -> Snapshot:
    """The current policies with the agents that use each, labelled with the run's `step`."""
    policies = {name: algorithm.policy() for name, algorithm in algorithms.items()}
    policy_of_agent = {agent: name for name, team in teams.items() for agent in team.agents}
    return Snapshot(step, policies, policy_of_agent)
