"""Both networks' weights as one flat vector, which is what the optimiser and the collectives work on."""

import math

import numpy as np

from seedpod_core.policy.actor import PolicyDesign
from seedpod_core.policy.network import Network
from seedpod_core.policy.observations import Arrays


class Parameters:
    """Where each weight lies in the vector: the policy's first, then the value network's."""

    def __init__(self, design: PolicyDesign, value: Network) -> None:
        value_shapes = {name: shape for layer in value.layers for name, shape in layer.shapes().items()}
        self.shapes = (design.shapes(), value_shapes)
        self.sizes = [[math.prod(shape) for shape in shapes.values()] for shapes in self.shapes]

    def flatten(self, policy: Arrays, value: Arrays) -> np.ndarray:
        pairs = zip(self.shapes, (policy, value), strict=True)
        return np.concatenate([weights[name].ravel() for shapes, weights in pairs for name in shapes])

    def split(self, flat: np.ndarray) -> tuple[Arrays, Arrays]:
        pieces = iter(np.split(flat, np.cumsum(self.sizes[0] + self.sizes[1])))
        policy, value = ({name: next(pieces).reshape(shape) for name, shape in own.items()} for own in self.shapes)
        return policy, value
