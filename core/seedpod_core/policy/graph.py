"""A user's encoder as plain data: a graph of elementary operations.

Axes count the batch axis as 0. Weights and constants have no batch axis, and broadcast against the other values.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

CUSTOM = "custom."
"""How the name of each of a graph's weights begins."""
RAW = "raw-"
"""Among a network's inputs, `raw-PART` is a normalised part as it was before. Whole numbers are read from there."""


@dataclass(frozen=True)
class Node:
    """One operation on earlier nodes, which `inputs` gives by index. `shape` leaves out the batch axis.

    Three kinds have no inputs: an `input` reads the `part` of the observation, `raw` or normalised, a `weight` has a
    `name` and may be `trainable`, and a `constant` holds its `value`.
    """

    operation: str
    inputs: list[int]
    shape: list[int]
    options: dict[str, Any]


@dataclass(frozen=True)
class Graph:
    """Nodes in the order in which they are computed. The last one is the feature vector."""

    nodes: list[Node]

    @property
    def features(self) -> int:
        return self.nodes[-1].shape[0]

    @property
    def parts(self) -> list[str]:
        """The parts of the observation that it reads."""
        return list(dict.fromkeys(node.options["part"] for node in self.nodes if node.operation == "input"))

    @cached_property
    def activations(self) -> int:
        """How many numbers it computes for one observation."""
        return sum(math.prod(node.shape) for node in self.nodes if node.inputs)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each of its weights."""
        return {node.options["name"]: tuple(node.shape) for node in self.nodes if node.operation == "weight"}


def read_input(inputs: dict[str, Any], part: str, raw: bool) -> Any:
    """The value of an `input` node. A part that is not normalised has no raw copy, and needs none."""
    return inputs.get(RAW + part, inputs[part]) if raw else inputs[part]
