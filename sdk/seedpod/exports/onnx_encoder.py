"""The ONNX form of the graphs in `seedpod_core.policy.graph`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from seedpod.exports.onnx_graph import OnnxGraph
from seedpod_core.policy.graph import Graph, read_input
from seedpod_core.policy.observations import Arrays


def _operator(name: str) -> Callable[..., str]:
    """An operation whose inputs and options are just those of the ONNX operator `name`."""
    return lambda graph, *inputs, **options: graph(name, *inputs, **options)


def _over_images(graph: OnnxGraph, operator: str, x: str, *others: str, **options: Any) -> str:
    """Apply an operator that wants the channels first."""
    y = graph(operator, graph("Transpose", x, perm=[0, 3, 1, 2]), *others, **options)
    return graph("Transpose", y, perm=[0, 2, 3, 1])


def _convolve(graph: OnnxGraph, x: str, kernel: str, **options: Any) -> str:
    return _over_images(graph, "Conv", x, graph("Transpose", kernel, perm=[3, 2, 0, 1]), **options)


def _pool(operator: str) -> Callable[..., str]:
    return lambda graph, x, window, strides: _over_images(graph, operator, x, kernel_shape=window, strides=strides)


OPERATIONS: dict[str, Callable[..., str]] = {
    "add": _operator("Add"),
    "subtract": _operator("Sub"),
    "multiply": _operator("Mul"),
    "divide": _operator("Div"),
    "maximum": _operator("Max"),
    "minimum": _operator("Min"),
    "where": lambda graph, condition, x, y: graph("Where", graph.cast(condition, np.bool_), x, y),
    "abs": _operator("Abs"),
    "elu": _operator("Elu"),
    "erf": _operator("Erf"),
    "exp": _operator("Exp"),
    "relu": _operator("Relu"),
    "round": _operator("Round"),
    "sigmoid": _operator("Sigmoid"),
    "softplus": _operator("Softplus"),
    "sqrt": _operator("Sqrt"),
    "tanh": _operator("Tanh"),
    "softmax": _operator("Softmax"),
    "argmax": lambda graph, x: graph.cast(graph("ArgMax", x, axis=-1, keepdims=0), np.float32),
    "sum": lambda graph, x, axes: graph("ReduceSum", x, axes),
    "mean": _operator("ReduceMean"),
    "max": _operator("ReduceMax"),
    "reshape": OnnxGraph.reshape,
    "transpose": lambda graph, x, axes: graph("Transpose", x, perm=axes),
    "slice": lambda graph, x, axis, start, stop, step: graph("Slice", x, [start], [stop], [axis], [step]),
    "concatenate": _operator("Concat"),
    "pad": lambda graph, x, widths, value: graph("Pad", x, np.transpose(widths).ravel(), value),
    "dense": _operator("MatMul"),
    "matmul": _operator("MatMul"),
    "embed": lambda graph, indices, table: graph("Gather", table, graph.cast(indices, np.int64)),
    "convolve": _convolve,
    "max_pool": _pool("MaxPool"),
    "average_pool": _pool("AveragePool"),
}


def add_encoder(graph: OnnxGraph, encoder: Graph, weights: Arrays, inputs: dict[str, str]) -> str:
    """Add a user's encoder, which reads the float `inputs`, and return its features."""
    values: list[str] = []
    for node in encoder.nodes:
        if node.inputs:
            value = OPERATIONS[node.operation](graph, *[values[index] for index in node.inputs], **node.options)
        elif node.operation == "weight":
            value = graph.constant(weights[node.options["name"]])
        elif node.operation == "constant":
            value = graph.constant(np.array(node.options["value"], np.float32))
        else:
            value = read_input(inputs, **node.options)
        values.append(value)
    return values[-1]
