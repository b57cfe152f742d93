"""A network's named weights as one flat vector, and back. An optimiser is much faster on one array than on many."""

import math
from typing import Any, NamedTuple

import numpy as np

from seedpod_core.policy.network import Network
from seedpod_core.policy.observations import Arrays

Shapes = dict[str, tuple[int, ...]]
"""The shape of each weight, in the order in which they lie in the vector."""


class AdamState(NamedTuple):
    """Flat weights, their two moments and the number of steps taken, as arrays or tensors."""

    weights: Any
    first_moment: Any
    second_moment: Any
    steps: Any

    @staticmethod
    def new(weights: np.ndarray) -> "AdamState":
        """The state before the first step."""
        return AdamState(weights, np.zeros_like(weights), np.zeros_like(weights), np.zeros((), np.float32))

    def split(self, size: int) -> tuple["AdamState", "AdamState"]:
        """The state of the first `size` weights, and that of the rest."""
        head = AdamState(self.weights[:size], self.first_moment[:size], self.second_moment[:size], self.steps)
        tail = AdamState(self.weights[size:], self.first_moment[size:], self.second_moment[size:], self.steps)
        return head, tail

    @staticmethod
    def join(head: "AdamState", tail: "AdamState") -> "AdamState":
        """The reverse of `split`, as arrays."""
        return AdamState(
            np.concatenate([head.weights, tail.weights]),
            np.concatenate([head.first_moment, tail.first_moment]),
            np.concatenate([head.second_moment, tail.second_moment]),
            head.steps,
        )


def weight_shapes(network: Network) -> Shapes:
    return network.shapes()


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
