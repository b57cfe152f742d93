"""SAC as the training loop sees it."""

import math
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from seedpod_core.policy.actor import Actor
from seedpod_core.policy.archive import add_prefix
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.observations import Arrays
from seedpod_trainer.algorithms.base import AlgorithmState, Metrics, StatefulAlgorithm
from seedpod_trainer.algorithms.compatibility import describe_encoder, describe_policy, require_same
from seedpod_trainer.algorithms.replay.buffer import RowBuffer, Sampler
from seedpod_trainer.algorithms.returns import running_returns
from seedpod_trainer.algorithms.sac import schedules
from seedpod_trainer.algorithms.sac.networks import (
    critic_network,
    initial_critic_weights,
    initial_policy_weights,
    policy_design,
)
from seedpod_trainer.algorithms.sac.state import CRITICS, SacState, SacWeights
from seedpod_trainer.algorithms.setup import AlgorithmSetup
from seedpod_trainer.collection.trajectories import Trajectories
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.environments.batch import Heartbeat
from seedpod_trainer.networks.flat import AdamState, flatten_weights, split_weights, weight_shapes
from seedpod_trainer.networks.initializers import initial_normalizers

STEPS_PER_UPDATE = 256  # over all environments: few enough to keep the data fresh, and enough to share a call's cost


class SAC(StatefulAlgorithm):
    name = "sac"
    overlap = True  # it learns from old experience anyway, so the simulators need not wait for the update

    def __init__(self, setup: AlgorithmSetup) -> None:
        spec = setup.spec
        self._setup = setup
        self._spec = spec
        self.rollout_steps = math.ceil(STEPS_PER_UPDATE / spec.environment.count)
        self._buffer = RowBuffer(setup, spec.sac.buffer_size)
        self._resources = ExitStack()
        self._demonstrations: RowBuffer | None = None
        self._critic = critic_network(spec.network, setup.team)
        self._state = self._initial_state()
        self._last_discount = schedules.discount(spec.sac, progress=1)  # the rewards are scaled for the largest values
        self._running_return = np.zeros(spec.environment.count * len(setup.team.agents))

    def start_learning(self, group: Group, environments: range) -> None:
        # These import the task and TensorFlow, which takes seconds.
        from seedpod_trainer.algorithms.replay.hindsight import open_hindsight
        from seedpod_trainer.algorithms.sac.demonstrations import mixed_sampler
        from seedpod_trainer.algorithms.sac.learner import SacLearner
        from seedpod_trainer.algorithms.sac.losses import SacLosses

        hindsight = open_hindsight(self._setup, self._buffer.rows)
        if hindsight:
            self._resources.callback(hindsight.close)
        sample: Sampler = hindsight.sample if hindsight else self._buffer.sample
        demonstrations = self._demonstrations
        if demonstrations:
            relabelled = hindsight.for_rows(demonstrations.rows) if hindsight else demonstrations
            sample = mixed_sampler(sample, relabelled.sample)
        losses = SacLosses(self._state.actor.design, self._critic)
        self._learner = SacLearner(self._spec, losses, sample, self._buffer.rows.bytes_per_row, demonstrations)

    def clone(self, episodes: list[Trajectories], heartbeat: Heartbeat) -> Metrics:
        from seedpod_trainer.algorithms.cloning import clone_policy  # imports TensorFlow

        state = self._state
        actor, metrics = clone_policy(state.actor, episodes, self._spec, heartbeat)
        policy = AdamState.new(flatten_weights(actor.weights, actor.design.shapes()))
        # The demonstrations may hold rewards that the run itself has yet to see, so they count in the rewards' scale.
        discount = self._last_discount
        returns = np.concatenate([running_returns(e.reward, e.continues, np.zeros(1), discount)[0] for e in episodes])
        weights = state.weights._replace(policy=policy)
        self._state = SacState(actor, weights, state.returns.updated(returns.ravel()), float(np.abs(returns).max()))
        return metrics

    def keep_demonstrations(self, episodes: list[Trajectories]) -> None:
        self._demonstrations = RowBuffer(self._setup, sum(len(episode.reward) + 1 for episode in episodes))
        for episode in episodes:
            self._demonstrations.add(episode)

    def close(self) -> None:
        self._resources.close()

    def policy(self) -> Actor:
        return self._state.actor

    def replay_buffers(self) -> dict[str, RowBuffer]:
        return {"sac.bufferSize": self._buffer}

    def update(self, trajectories: Trajectories, step: int) -> Metrics:
        self._buffer.add(trajectories)
        state = self._with_statistics_of(trajectories)
        metrics: Metrics = {"bufferSize": len(self._buffer)}
        warmup = min(self._spec.sac.warmup_steps, self._buffer.rows.capacity)
        if len(self._buffer) >= max(1, warmup):
            next_step = step + self.rollout_steps * self._spec.environment.count
            weights, learning_metrics = self._learner.learn(state, step, next_step)
            policy_weights = split_weights(weights.policy.weights, state.actor.design.shapes())
            state = replace(state, actor=replace(state.actor, weights=policy_weights), weights=weights)
            metrics |= learning_metrics
        self._state = state
        return metrics

    def state(self) -> AlgorithmState:
        encoded = self._state.encode()
        return replace(encoded, values=encoded.values | {"critic": self._critic_outline()})

    def restore(self, policy: Actor, state: AlgorithmState, weights_only: bool) -> None:
        new = self._state
        require_same(
            describe_policy(policy) | {"value network": state.values["critic"]},
            describe_policy(new.actor) | {"value network": self._critic_outline()},
        )
        stored = SacState.decode(replace(policy, design=new.actor.design), state)
        if weights_only:
            # The return statistics and the temperature stay with the critics, whose values are on their scale.
            old = stored.weights
            weights = SacWeights(
                AdamState.new(old.policy.weights),
                AdamState.new(old.critics.weights),
                old.target_critics,
                AdamState.new(old.log_temperature.weights),
            )
            stored = replace(stored, weights=weights)
        self._state = stored

    def histograms(self) -> dict[str, Arrays]:
        """Each weight, and Adam's running mean of its gradient."""
        policy, critics = self._state.weights.policy, self._state.weights.critics
        return {
            "weights": self._named(policy.weights, critics.weights),
            "gradients": self._named(policy.first_moment, critics.first_moment),
        }

    def _named(self, policy: np.ndarray, critics: np.ndarray) -> Arrays:
        arrays = add_prefix("policy", split_weights(policy, self._state.actor.design.shapes()))
        for index, critic in enumerate(np.split(critics, CRITICS)):
            arrays |= add_prefix(f"critic{index}", split_weights(critic, weight_shapes(self._critic)))
        return arrays

    def _critic_outline(self) -> list[int | str]:
        encoder = [describe_encoder(self._critic.custom)] if self._critic.custom else []
        return [*encoder, *(layer.outputs for layer in self._critic.layers)]

    def _initial_state(self) -> SacState:
        network_spec, team, rng = self._spec.network, self._setup.team, self._setup.rng
        design = policy_design(network_spec, team)
        policy_weights = initial_policy_weights(network_spec, design, rng)
        actor = Actor(design, policy_weights, initial_normalizers(network_spec, team.observations))
        critic_shapes = weight_shapes(self._critic)
        critics = [
            flatten_weights(initial_critic_weights(network_spec, team, self._critic, rng), critic_shapes)
            for _ in range(CRITICS)
        ]
        policy = flatten_weights(actor.weights, design.shapes())
        weights = SacWeights.untrained(policy, np.concatenate(critics), temperatures=2 if team.actions.is_mixed else 1)
        return SacState(actor, weights, RunningMoments.empty(), 0.0)

    def _with_statistics_of(self, trajectories: Trajectories) -> SacState:
        """The state, with a rollout added to its statistics of observations and returns."""
        state, valid = self._state, trajectories.valid
        normalizers = {
            part: moments.updated(trajectories.observation[part][:-1][valid])
            for part, moments in state.actor.normalizers.items()
        }
        returns, self._running_return = running_returns(
            trajectories.reward, trajectories.continues, self._running_return, self._last_discount
        )
        return replace(
            state,
            actor=replace(state.actor, normalizers=normalizers),
            returns=state.returns.updated(returns[valid]),
            largest_return=float(np.abs(returns[valid]).max(initial=state.largest_return)),
        )
