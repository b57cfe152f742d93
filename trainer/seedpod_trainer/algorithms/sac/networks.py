"""The layers and first weights of SAC's policy and critics."""

import math
from dataclasses import replace

import numpy as np

from seedpod_core.errors import InputError
from seedpod_core.policy.actor import LOG_STD, LOG_STD_RANGE, PolicyDesign
from seedpod_core.policy.network import Network
from seedpod_core.policy.observations import Arrays
from seedpod_core.spec.train import NetworkSpec
from seedpod_trainer.environments.batch import Team
from seedpod_trainer.networks.architecture import build_network, build_policy
from seedpod_trainer.networks.initializers import custom_weights, initial_weights

_INITIAL_STD = 0.9  # after tanh, this is close to uniform over the bounds


def policy_design(spec: NetworkSpec, team: Team) -> PolicyDesign:
    actions = team.actions
    if actions.low and not np.isfinite(actions.raw_bounds).all():
        raise InputError(
            "algorithm: sac squashes its actions into their bounds, but this task's action space has an unbounded "
            "side. Give the Box finite bounds, or use ppo."
        )
    return build_policy(spec, team.observations, actions, "squashed", tanh=True)


def critic_network(spec: NetworkSpec, team: Team) -> Network:
    """It gives a value for each discrete option, or one if there are none. Its first hidden layer reads Box actions."""
    network = build_network(spec, team.observations, spec.value_layers, team.actions.options or 1)
    if not team.actions.low:
        return network
    first, *others = network.hidden
    first = replace(first, inputs=first.inputs + team.actions.box_dimensions)
    return replace(network, hidden=[first, *others])


def initial_critic_weights(spec: NetworkSpec, team: Team, critic: Network, rng: np.random.Generator) -> Arrays:
    return initial_weights(critic, 0.1, rng) | custom_weights(spec, team.observations, critic, rng)


def initial_policy_weights(spec: NetworkSpec, design: PolicyDesign, rng: np.random.Generator) -> Arrays:
    """Weights whose actions are spread evenly, so that the warm-up needs no random policy of its own."""
    weights = initial_weights(design.network, 0.01, rng)
    weights |= custom_weights(spec, design.observations.public(), design.network, rng)
    if design.distribution == "squashed":
        shapes = design.shapes()
        low, high = LOG_STD_RANGE
        share_of_range = (math.log(_INITIAL_STD) - low) / (high - low)
        weights[f"{LOG_STD}.w"] = np.zeros(shapes[f"{LOG_STD}.w"], np.float32)
        weights[f"{LOG_STD}.b"] = np.full(shapes[f"{LOG_STD}.b"], math.atanh(2 * share_of_range - 1), np.float32)
    return weights
