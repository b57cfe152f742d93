"""Keras's activation functions, by their names, in a graph's operations."""

import math
from collections.abc import Callable
from typing import Any

from seedpod_trainer.networks.custom.builder import GraphBuilder, UnsupportedError, Value

# From Klambauer et al. 2017.
_SELU_ALPHA = 1.6732632423543772
_SELU_SCALE = 1.0507009873554805


def leaky_relu(graph: GraphBuilder, x: Value, negative_slope: float = 0.2) -> Value:
    positive = graph("relu", x)
    if not negative_slope:
        return positive
    return graph("add", positive, graph("multiply", graph("subtract", x, positive), negative_slope))


def relu_with_options(graph: GraphBuilder, options: Any, x: Value) -> Value:
    """The layer `ReLU`, or the operation that `keras.activations.relu` records, which has the same attributes."""
    if options.threshold:
        raise UnsupportedError(f"seedpod does not reproduce threshold={options.threshold}. Leave it at its default.")
    y = leaky_relu(graph, x, options.negative_slope)
    return y if options.max_value is None else graph("minimum", y, options.max_value)


def elu(graph: GraphBuilder, x: Value, alpha: float = 1.0) -> Value:
    if alpha == 1:
        return graph("elu", x)
    return graph("add", graph("relu", x), graph("multiply", graph("elu", graph("minimum", x, 0)), alpha))


def gelu(graph: GraphBuilder, x: Value, approximate: bool = False) -> Value:
    if approximate:
        cubic = graph("multiply", x, graph("add", graph("multiply", graph("multiply", x, x), 0.044715), 1))
        step = graph("tanh", graph("multiply", cubic, math.sqrt(2 / math.pi)))
    else:
        step = graph("erf", graph("multiply", x, math.sqrt(0.5)))
    return graph("multiply", graph("multiply", x, 0.5), graph("add", step, 1))


def softmax(graph: GraphBuilder, x: Value, axis: int | list[int] = -1) -> Value:
    axes = x.axes(axis)
    if axes == [x.rank - 1]:
        return graph("softmax", x)
    exponentials = graph("exp", graph("subtract", x, graph("max", x, axes=axes)))
    return graph("divide", exponentials, graph("sum", exponentials, axes=axes))


def _relu6(graph: GraphBuilder, x: Value) -> Value:
    return graph("minimum", graph("relu", x), 6)


def _hard_sigmoid(graph: GraphBuilder, x: Value) -> Value:
    return graph("divide", _relu6(graph, graph("add", x, 3)), 6)


ACTIVATIONS: dict[str, Callable[[GraphBuilder, Value], Value]] = {
    "linear": lambda graph, x: x,
    "relu": lambda graph, x: graph("relu", x),
    "relu6": _relu6,
    "leaky_relu": leaky_relu,
    "elu": elu,
    "selu": lambda graph, x: graph("multiply", elu(graph, x, _SELU_ALPHA), _SELU_SCALE),
    "gelu": gelu,
    "silu": lambda graph, x: graph("multiply", x, graph("sigmoid", x)),
    "hard_silu": lambda graph, x: graph("multiply", x, _hard_sigmoid(graph, x)),
    "mish": lambda graph, x: graph("multiply", x, graph("tanh", graph("softplus", x))),
    "tanh": lambda graph, x: graph("tanh", x),
    "sigmoid": lambda graph, x: graph("sigmoid", x),
    "hard_sigmoid": _hard_sigmoid,
    "softplus": lambda graph, x: graph("softplus", x),
    "softsign": lambda graph, x: graph("divide", x, graph("add", graph("abs", x), 1)),
    "softmax": softmax,
    "exponential": lambda graph, x: graph("exp", x),
}
