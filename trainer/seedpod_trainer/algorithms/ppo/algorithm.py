"""PPO behind the `Algorithm` interface: one state and one learner for each of the run's policies."""

from typing import TYPE_CHECKING

import numpy as np

from seedpod_core.policy.actor import Actor
from seedpod_core.policy.archive import nest
from seedpod_core.policy.observations import Arrays
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.algorithms.base import Algorithm, LearnerState, Metrics
from seedpod_trainer.algorithms.compatibility import require_policy
from seedpod_trainer.algorithms.ppo.initialization import continued_state, initial_state
from seedpod_trainer.algorithms.ppo.state import decode_states, encode_states
from seedpod_trainer.collection.trajectories import Trajectories
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.environments.batch import Team

if TYPE_CHECKING:
    from seedpod_trainer.algorithms.ppo.learner import PolicyLearner


class PPO(Algorithm):
    def __init__(self, spec: TrainSpec, teams: dict[str, Team]) -> None:
        super().__init__(spec, teams)
        self.rollout_steps = spec.ppo.rollout_steps
        self.overlap = spec.ppo.overlap
        rng = np.random.default_rng(spec.seed)
        self.states = {name: initial_state(spec, team, rng) for name, team in teams.items()}
        self._learners: dict[str, PolicyLearner] = {}

    def start_learning(self, group: Group, environments: range) -> None:
        from seedpod_trainer.algorithms.ppo.learner import PolicyLearner  # imports TensorFlow, which takes seconds

        for name, team in self.teams.items():
            agents = len(team.agents)
            own_slots = range(environments.start * agents, environments.stop * agents)
            total_slots = self.spec.environment.count * agents
            design = self.states[name].actor.design
            self._learners[name] = PolicyLearner(self.spec, design, own_slots, total_slots, group)

    def policies(self) -> dict[str, Actor]:
        return {name: state.actor for name, state in self.states.items()}

    def update(self, trajectories: dict[str, Trajectories], step: int) -> Metrics:
        new_states = {}
        metrics: Metrics = {}
        for name, learner in self._learners.items():
            new_states[name], policy_metrics = learner.learn(self.states[name], trajectories[name], step)
            metrics |= {f"ppo/{self.tag_prefix(name)}{key}": value for key, value in policy_metrics.items()}
        self.states = new_states  # only now, so that a failure above leaves every policy as it was
        return metrics

    def state(self) -> LearnerState:
        return encode_states(self.states)

    def restore(self, policies: dict[str, Actor], state: LearnerState, weights_only: bool) -> None:
        stored = decode_states(policies, state)
        for name, new in self.states.items():
            require_policy(name, stored)
            self.states[name] = continued_state(new, stored[name], weights_only)

    def histograms(self) -> Arrays:
        """Each weight, and Adam's running mean of its clipped gradient."""
        arrays: Arrays = {}
        for name, state in self.states.items():
            prefix = self.tag_prefix(name)
            policy_gradients, value_gradients = self._learners[name].parameters.split(state.first_moment)
            arrays |= nest(f"weights/{prefix}policy", state.actor.weights)
            arrays |= nest(f"weights/{prefix}value", state.value_weights)
            arrays |= nest(f"gradients/{prefix}policy", policy_gradients)
            arrays |= nest(f"gradients/{prefix}value", value_gradients)
        return arrays
