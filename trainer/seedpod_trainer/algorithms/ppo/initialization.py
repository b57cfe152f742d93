"""The state that a policy starts from: untrained, or continued from a checkpoint."""

from dataclasses import replace

import numpy as np

from seedpod_core.policy.actor import Actor
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.algorithms.compatibility import describe_policy, matrix_shapes, require_same
from seedpod_trainer.algorithms.ppo.state import PpoState
from seedpod_trainer.environments.batch import Team
from seedpod_trainer.networks.architecture import policy_design, value_network
from seedpod_trainer.networks.initializers import (
    custom_weights,
    initial_backgrounds,
    initial_normalizers,
    initial_policy_weights,
    initial_weights,
)


def initial_state(spec: TrainSpec, team: Team, rng: np.random.Generator) -> PpoState:
    design = policy_design(spec.network, team.observations, team.actions)
    policy_weights = initial_policy_weights(spec.network, design, rng)
    critic = value_network(spec.network, team.observations)
    value_weights = initial_weights(critic, 1.0, rng) | custom_weights(spec.network, team.observations, critic, rng)
    weight_count = sum(array.size for array in (*policy_weights.values(), *value_weights.values()))
    normalizers = initial_normalizers(spec.network, team.observations) | initial_backgrounds(
        spec.network, team.observations
    )
    return PpoState(
        actor=Actor(design, policy_weights, normalizers),
        value_weights=value_weights,
        first_moment=np.zeros(weight_count, np.float32),
        second_moment=np.zeros(weight_count, np.float32),
        adam_steps=0,
        returns=RunningMoments.empty(),
        kl_penalty=spec.ppo.kl_initial_penalty,
        rate_factor=1.0,
        normalized_value_layers=spec.network.activation is None,
    )


def continued_state(new: PpoState, stored: PpoState, weights_only: bool) -> PpoState:
    """`stored` in the place of `new`. With `weights_only`, the optimiser and the return statistics stay new."""
    require_same(_describe(stored), _describe(new))
    # The design is the new run's, whose action bounds may differ from the checkpoint's.
    actor = replace(stored.actor, design=new.actor.design)
    base = new if weights_only else stored
    return replace(
        base, actor=actor, value_weights=stored.value_weights, normalized_value_layers=stored.normalized_value_layers
    )


def _describe(state: PpoState) -> dict[str, object]:
    return describe_policy(state.actor) | {"value network": matrix_shapes(state.value_weights)}
