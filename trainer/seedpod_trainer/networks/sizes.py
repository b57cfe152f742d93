"""The sizes of a run's networks and observations once its spaces are known, for the estimate of its memory."""

import math

from seedpod_core.policy.network import Network
from seedpod_core.policy.observations import is_image
from seedpod_core.spec.sizes import NetworkSize, PolicySize
from seedpod_core.spec.train import NetworkSpec
from seedpod_trainer.environments.batch import Team
from seedpod_trainer.networks.architecture import policy_design, value_network

_NODES_PER_KEPT_VALUE = 8  # XLA fuses most of a graph's nodes, and the estimate must not be too high


def policy_size(spec: NetworkSpec, team: Team) -> PolicySize:
    """This only describes the networks. It allocates none of their weights, except those of a user's encoder."""
    observation_bytes = 0
    for part, shape in team.observations.shapes().items():
        bytes_per_number = 1 if is_image(part) else 4
        observation_bytes += math.prod(shape) * bytes_per_number
    return PolicySize(
        policy=_network_size(policy_design(spec, team.observations, team.actions).network),
        value=_network_size(value_network(spec, team.observations)),
        agents=len(team.agents),
        observation_bytes=observation_bytes,
    )


def _network_size(network: Network) -> NetworkSize:
    weights = sum(math.prod(shape) for shape in network.shapes().values())
    # The backward pass reads each layer's input. A convolution's `inputs` is only its channels, which is too few.
    activations = sum(layer.inputs for layer in network.layers if layer is not network.memory)
    if network.custom:
        activations += network.custom.activations // _NODES_PER_KEPT_VALUE
    return NetworkSize(weights, activations)
