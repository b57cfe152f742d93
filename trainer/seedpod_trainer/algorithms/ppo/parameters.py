"""Both networks' weights as one flat vector, which is what the optimiser and the collectives work on."""

import numpy as np

from seedpod_core.policy.actor import PolicyDesign
from seedpod_core.policy.network import Network
from seedpod_core.policy.observations import Arrays
from seedpod_trainer.networks.flat import flatten_weights, split_weights, weight_count, weight_shapes


class FlatParameters:
    """Where each weight lies in the vector: the policy's first, then the value network's."""

    def __init__(self, design: PolicyDesign, value_network: Network) -> None:
        self.policy_shapes = design.shapes()
        self.value_shapes = weight_shapes(value_network)
        self.policy_size = weight_count(self.policy_shapes)

    def flatten(self, policy_weights: Arrays, value_weights: Arrays) -> np.ndarray:
        policy = flatten_weights(policy_weights, self.policy_shapes)
        value = flatten_weights(value_weights, self.value_shapes)
        return np.concatenate([policy, value])

    def split(self, flat: np.ndarray) -> tuple[Arrays, Arrays]:
        """The policy's weights and the value network's."""
        policy = split_weights(flat[: self.policy_size], self.policy_shapes)
        value = split_weights(flat[self.policy_size :], self.value_shapes)
        return policy, value
