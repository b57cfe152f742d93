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
    make = _BUILT_IN.get(spec.algorithm, _make_user_algorithm)
    return {name: make(AlgorithmSetup(spec, team, rng)) for name, team in teams.items()}


def _make_user_algorithm(setup: AlgorithmSetup) -> StatefulAlgorithm:
    from seedpod_trainer.algorithms.user.adapter import UserAlgorithm  # imports TensorFlow, which takes seconds

    return UserAlgorithm(setup)


def untrained_snapshot(spec: TrainSpec, teams: dict[str, Team]) -> Snapshot:
    """Untrained policies, made without TensorFlow. A user's algorithm would need it, so PPO's stand in for those."""
    if spec.algorithm not in _BUILT_IN:
        spec = spec.model_copy(update={"algorithm": "ppo"})
    return take_snapshot(make_algorithms(spec, teams), teams, 0)


def take_snapshot(algorithms: dict[str, StatefulAlgorithm], teams: dict[str, Team], step: int) -> Snapshot:
    """The current policies with the agents that use each, labelled with the run's `step`."""
    policies = {name: algorithm.policy() for name, algorithm in algorithms.items()}
    policy_of_agent = {agent: name for name, team in teams.items() for agent in team.agents}
    return Snapshot(step, policies, policy_of_agent)
