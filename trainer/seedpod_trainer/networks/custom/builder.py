"""Building a graph node by node, with shapes found by running each node on a few probe observations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seedpod_core.policy.graph import CUSTOM, Graph, Node
from seedpod_core.policy.graph_operations import OPERATIONS
from seedpod_core.policy.observations import Arrays

PROBE_ROWS = 4
RANDOM_ROWS = slice(2, None)  # before them come the space's lowest and highest whole numbers


class UnsupportedError(Exception):
    """Something in a model that its graph would not reproduce. The reader adds the layer's name."""


@dataclass(frozen=True)
class Value:
    """The result of a node, and what it is for the probe observations."""

    index: int
    probe: np.ndarray
    is_exact: bool = False
    """It depends on no weight and no float observation, so it can be an index or a mask."""

    @property
    def shape(self) -> list[int]:
        """Without the batch axis."""
        return list(self.probe.shape[1:])

    @property
    def rank(self) -> int:
        """With the batch axis."""
        return self.probe.ndim

    def axes(self, axes: int | Sequence[int] | None) -> list[int]:
        """Keras's `axis` argument as a sorted list of positive axes."""
        listed = range(self.rank) if axes is None else np.ravel(axes)
        positive = sorted(int(axis) % self.rank for axis in listed)
        if 0 in positive:
            raise UnsupportedError("it works along the batch axis, which would mix observations. Give another axis.")
        return positive


class GraphBuilder:
    """A graph under construction, and the first values of its weights."""

    def __init__(self) -> None:
        self.weights: Arrays = {}
        self._nodes: list[Node] = []
        self._variables: dict[int, Value] = {}

    def __call__(self, operation: str, *inputs: Any, **options: Any) -> Value:
        """Apply an operation. An input that is not a `Value` becomes a constant."""
        values = [each if isinstance(each, Value) else self._constant(each) for each in inputs]
        with np.errstate(all="ignore"):  # the bounds of a space may be huge
            probe = OPERATIONS[operation](*[value.probe for value in values], **options)
        node = Node(operation, [value.index for value in values], list(probe.shape[1:]), options)
        return self._append(node, probe, all(value.is_exact for value in values))

    def input(self, part: str, shape: Sequence[int], raw: bool) -> Value:
        node = Node("input", [], list(shape), {"part": part, "raw": raw})
        return self._append(node, np.zeros((PROBE_ROWS, *shape), np.float32), is_exact=raw)

    def weight(self, variable: Any, shape: Sequence[int] | None = None) -> Value:
        """A Keras variable, reshaped if need be. A shared layer's is added only once."""
        if id(variable) not in self._variables:
            for penalty in ("regularizer", "constraint"):
                if getattr(variable, penalty) is not None:
                    raise UnsupportedError(f"training would not apply the {penalty} of its {variable.name}.")
            array = np.array(variable.numpy(), np.float32).reshape(variable.shape if shape is None else shape)
            # Keras's own names count all the layers that the process has made, so they would differ on a resume.
            name = f"{CUSTOM}{len(self.weights)}.{variable.name}"
            self.weights[name] = array
            node = Node("weight", [], list(array.shape), {"name": name, "trainable": bool(variable.trainable)})
            self._variables[id(variable)] = self._append(node, array, is_exact=False)
        return self._variables[id(variable)]

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        """`shape` leaves out the batch axis, and may hold one -1."""
        exact_shape = list(x.probe[0].reshape(shape).shape)
        return x if exact_shape == x.shape else self("reshape", x, shape=exact_shape)

    def slice(self, x: Value, axis: int, start: int, stop: int, step: int = 1) -> Value:
        if (start, stop, step) == (0, x.probe.shape[axis], 1):
            return x
        return self("slice", x, axis=axis, start=start, stop=stop, step=step)

    def reduce(self, operation: str, x: Value, axes: list[int], keepdims: bool) -> Value:
        reduced = self(operation, x, axes=axes)
        kept = [size for axis, size in enumerate(reduced.shape, 1) if keepdims or axis not in axes]
        return self.reshape(reduced, kept)

    def finish(self, features: Value) -> Graph:
        # The features must be the last node, and the result of an operation.
        if features.index != len(self._nodes) - 1 or not self._nodes[-1].inputs:
            self("reshape", features, shape=features.shape)
        return Graph(self._nodes)

    def _constant(self, value: Any) -> Value:
        array = np.asarray(value, np.float32)
        if not np.isfinite(array).all():
            raise UnsupportedError("it has a constant that is not finite.")
        return self._append(Node("constant", [], list(array.shape), {"value": array.tolist()}), array, is_exact=True)

    def _append(self, node: Node, probe: np.ndarray, is_exact: bool) -> Value:
        self._nodes.append(node)
        return Value(len(self._nodes) - 1, probe, is_exact)


def with_probe(x: Value, low: np.ndarray, high: np.ndarray) -> Value:
    """A model's input `x`, whose probe now holds observations from between these bounds."""
    rng = np.random.default_rng(x.index)
    limit = 255 if x.is_exact else 2
    low, high = low.astype(np.float64), high.astype(np.float64)
    probe = rng.uniform(low.clip(-limit, limit), high.clip(-limit, limit), x.probe.shape).clip(low, high)
    if x.is_exact:
        probe = np.rint(probe)
        probe[0], probe[1] = low, high
    return replace(x, probe=probe.astype(np.float32))
