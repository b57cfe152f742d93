"""A user's encoder as plain data: a graph of elementary operations, and its forward pass in NumPy.

TensorFlow and ONNX each have a form of every operation in `OPERATIONS`. Axes count the batch axis as 0. Weights and
constants have no batch axis, and broadcast against the other values.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from seedpod_core.policy.observations import Arrays

CUSTOM = "custom."
"""How the name of each of a graph's weights begins."""
RAW = "raw-"
"""Among a network's inputs, `raw-PART` is a normalised part as it was before. Whole numbers are read from there."""
_NUMBERS_PER_PASS = 2**23  # every node's value is kept until the end of a pass, so a large batch takes several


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


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 * np.tanh(0.5 * x) + 0.5  # unlike the form with exp, this cannot overflow


def _erf(x: np.ndarray) -> np.ndarray:
    """Formula 7.1.26 of Abramowitz and Stegun, which is as exact as float32. NumPy has no erf."""
    t = 1 / (1 + 0.3275911 * np.abs(x))
    polynomial = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    return np.copysign(1 - polynomial * np.exp(-np.square(x)), x)


def _where(condition: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.where(condition != 0, x, y)


def _softmax(x: np.ndarray) -> np.ndarray:
    exponentials = np.exp(x - x.max(-1, keepdims=True))
    return exponentials / exponentials.sum(-1, keepdims=True)


def _dense(x: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    # One product for all leading axes. `@` would make a small one for each row of the batch.
    return (x.reshape(-1, len(kernel)) @ kernel).reshape(*x.shape[:-1], kernel.shape[1])


def _convolve(x: np.ndarray, kernel: np.ndarray, strides: list[int], dilations: list[int]) -> np.ndarray:
    span = [(size - 1) * dilation + 1 for size, dilation in zip(kernel.shape, dilations, strict=False)]
    windows = np.lib.stride_tricks.sliding_window_view(x, tuple(span), axis=(1, 2))
    windows = windows[:, :: strides[0], :: strides[1], :, :: dilations[0], :: dilations[1]]
    return np.tensordot(windows, kernel, axes=((4, 5, 3), (0, 1, 2)))


def _pool(combine: np.ufunc, x: np.ndarray, window: list[int], strides: list[int]) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(x, tuple(window), axis=(1, 2))[:, :: strides[0], :: strides[1]]
    # Several times faster than a reduction over the windows' short axes.
    first, *others = (windows[..., row, column] for row, column in np.ndindex(*window))
    pooled = first.copy()
    for other in others:
        combine(pooled, other, out=pooled)
    return pooled


def _embed(indices: np.ndarray, table: np.ndarray) -> np.ndarray:
    rows = indices.astype(np.int64)
    outside = rows[(rows < 0) | (rows >= len(table))]
    if outside.size:
        raise ValueError(f"an Embedding of {len(table)} rows was given {outside[0]}: the observation left its space")
    return table[rows]


# Convolutions and pools take [B, height, width, channels], and do not pad. Reductions keep their axes.
OPERATIONS: dict[str, Callable[..., np.ndarray]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "where": _where,
    "abs": np.abs,
    "elu": lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
    "erf": _erf,
    "exp": np.exp,
    "relu": lambda x: np.maximum(x, 0),
    "round": np.rint,
    "sigmoid": sigmoid,
    "softplus": lambda x: np.logaddexp(x, 0),
    "sqrt": np.sqrt,
    "tanh": np.tanh,
    "softmax": _softmax,
    "argmax": lambda x: x.argmax(-1).astype(np.float32),
    "sum": lambda x, axes: x.sum(tuple(axes), keepdims=True),
    "mean": lambda x, axes: x.mean(tuple(axes), keepdims=True),
    "max": lambda x, axes: x.max(tuple(axes), keepdims=True),
    "reshape": lambda x, shape: x.reshape(len(x), *shape),
    "transpose": lambda x, axes: x.transpose(axes),
    "slice": lambda x, axis, start, stop, step: x[(*[slice(None)] * axis, slice(start, stop, step))],
    "concatenate": lambda *values, axis: np.concatenate(values, axis),
    "pad": lambda x, widths, value: np.pad(x, widths, constant_values=value),
    "dense": _dense,
    "matmul": np.matmul,
    "embed": _embed,
    "convolve": _convolve,
    "max_pool": lambda x, window, strides: _pool(np.maximum, x, window, strides),
    "average_pool": lambda x, window, strides: _pool(np.add, x, window, strides) / math.prod(window),
}


def run_graph(graph: Graph, weights: Arrays, inputs: Arrays) -> np.ndarray:
    """The features [B, size] of a batch of inputs."""
    rows = len(next(iter(inputs.values())))
    rows_per_pass = max(1, _NUMBERS_PER_PASS // graph.activations)
    if rows <= rows_per_pass:
        return _run_pass(graph, weights, inputs)
    passes = []
    for start in range(0, rows, rows_per_pass):
        some_rows = {part: x[start : start + rows_per_pass] for part, x in inputs.items()}
        passes.append(_run_pass(graph, weights, some_rows))
    return np.concatenate(passes)


def _run_pass(graph: Graph, weights: Arrays, inputs: Arrays) -> np.ndarray:
    values: list[np.ndarray] = []
    for node in graph.nodes:
        if node.inputs:
            value = OPERATIONS[node.operation](*[values[index] for index in node.inputs], **node.options)
        elif node.operation == "weight":
            value = weights[node.options["name"]]
        elif node.operation == "constant":
            value = np.array(node.options["value"], np.float32)
        else:
            value = read_input(inputs, **node.options).astype(np.float32, copy=False)
        values.append(value)
    return values[-1]
