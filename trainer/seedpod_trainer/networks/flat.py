"""A network's named weights as one flat vector, and back. An optimiser is much faster on one array than on many."""

import math

import numpy as np

from seedpod_core.policy.network import Network
from seedpod_core.policy.observations import Arrays

Shapes = dict[str, tuple[int, ...]]
"""The shape of each weight, in the order in which they lie in the vector."""


def weight_shapes(network: Network) -> Shapes:
    return {name: shape for layer in network.layers for name, shape in layer.shapes().items()}


def weight_count(shapes: Shapes) -> int:
    return sum(math.prod(shape) for shape in shapes.values())


def flatten_weights(weights: Arrays, shapes: Shapes) -> np.ndarray:
    return np.concatenate([weights[name].ravel() for name in shapes])


def split_weights(flat: np.ndarray, shapes: Shapes) -> Arrays:
    weights = {}
    start = 0
    for name, shape in shapes.items():
        end = start + math.prod(shape)
        weights[name] = flat[start:end].reshape(shape)
        start = end
    return weights
