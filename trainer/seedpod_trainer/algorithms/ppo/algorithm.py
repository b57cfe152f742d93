"""PPO as the training loop sees it."""

from dataclasses import replace

from seedpod_core.policy.actor import Actor
from seedpod_core.policy.archive import add_prefix
from seedpod_core.policy.observations import Arrays
from seedpod_trainer.algorithms.base import AlgorithmState, Metrics, StatefulAlgorithm
from seedpod_trainer.algorithms.ppo.initialization import continued_state, initial_state
from seedpod_trainer.algorithms.ppo.state import PpoState
from seedpod_trainer.algorithms.setup import AlgorithmSetup
from seedpod_trainer.collection.trajectories import Trajectories
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.environments.batch import Heartbeat


class PPO(StatefulAlgorithm):
    name = "ppo"

    def __init__(self, setup: AlgorithmSetup) -> None:
        self._spec = setup.spec
        self._agents = len(setup.team.agents)
        self._state = initial_state(setup.spec, setup.team, setup.rng)
        self.rollout_steps = setup.spec.rollout_steps
        self.overlap = setup.spec.ppo.overlap

    def start_learning(self, group: Group, environments: range) -> None:
        from seedpod_trainer.algorithms.ppo.learner import PpoLearner  # imports TensorFlow, which takes seconds

        own_slots = range(environments.start * self._agents, environments.stop * self._agents)
        total_slots = self._spec.environment.count * self._agents
        self._learner = PpoLearner(self._spec, self._state, own_slots, total_slots, group)

    def clone(self, episodes: list[Trajectories], heartbeat: Heartbeat) -> Metrics:
        from seedpod_trainer.algorithms.cloning import clone_policy  # imports TensorFlow

        actor, metrics = clone_policy(self._state.actor, episodes, self._spec, heartbeat)
        self._state = replace(self._state, actor=actor)
        return metrics

    def policy(self) -> Actor:
        return self._state.actor

    def update(self, trajectories: Trajectories, step: int) -> Metrics:
        self._state, metrics = self._learner.learn(self._state, trajectories, step)
        return metrics

    def state(self) -> AlgorithmState:
        return self._state.encode()

    def restore(self, policy: Actor, state: AlgorithmState, weights_only: bool) -> None:
        self._state = continued_state(self._state, PpoState.decode(policy, state), weights_only)

    def histograms(self) -> dict[str, Arrays]:
        """Each weight, and Adam's running mean of its clipped gradient."""
        state = self._state
        policy_gradients, value_gradients = self._learner.parameters.split(state.first_moment)
        return {
            "weights": add_prefix("policy", state.actor.weights) | add_prefix("value", state.value_weights),
            "gradients": add_prefix("policy", policy_gradients) | add_prefix("value", value_gradients),
        }
