"""The NumPy form of a graph. TensorFlow and ONNX each have a form of every operation in `OPERATIONS` too."""

import math
from collections.abc import Callable

import numpy as np

from seedpod_core.policy.graph import Graph, read_input
from seedpod_core.policy.observations import Arrays

_NUMBERS_PER_PASS = 2**23  # every node's value is kept until the end of a pass, so a large batch takes several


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
    "sigmoid": lambda x: 0.5 * np.tanh(0.5 * x) + 0.5,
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
