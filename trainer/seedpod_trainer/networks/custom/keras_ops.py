"""What a model may do between its layers: arithmetic, indexing, and some functions of `keras.ops`.

Keras records each as an object whose class is named after the function, with the function's options as attributes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np

from seedpod_trainer.networks.custom import activations
from seedpod_trainer.networks.custom.builder import GraphBuilder, UnsupportedError, Value


def convert_operation(graph: GraphBuilder, operation: Any, *arguments: Any, **keywords: Any) -> Value:
    """Add one call of an operation that is not a layer."""
    kind = type(operation)
    convert = _CONVERTERS.get(kind.__name__) if kind.__module__.startswith("keras.") else None
    if convert is None:
        raise UnsupportedError(
            f"seedpod cannot run this operation without TensorFlow. It can run {', '.join(_CONVERTERS)}."
        )
    return convert(graph, operation, *arguments, *keywords.values())


def _arithmetic(name: str, graph: GraphBuilder, operation: Any, *operands: Any) -> Value:
    rank = max(each.rank for each in operands if isinstance(each, Value))
    for each in operands:
        if isinstance(each, keras.Variable):
            raise UnsupportedError("it uses a variable that belongs to no layer, which would not be trained.")
        if isinstance(each, Value):
            keeps_batch = each.rank == rank
        else:
            keeps_batch = np.ndim(each) < rank or (np.ndim(each) == rank and np.shape(each)[0] == 1)
        if not keeps_batch:
            raise UnsupportedError("its operands broadcast along the batch axis. Give them the same number of axes.")
    return graph(name, *operands)


def _reduce(name: str, graph: GraphBuilder, operation: Any, x: Value) -> Value:
    if getattr(operation, "initial", None) is not None:
        raise UnsupportedError("seedpod does not reproduce its argument initial.")
    return graph.reduce(name, x, x.axes(operation.axis), operation.keepdims)


def _index(graph: GraphBuilder, operation: Any, x: Value, key: Any) -> Value:
    keys = list(key) if isinstance(key, tuple) else [key]
    if not all(each is None or each is ... or isinstance(each, int | slice) for each in keys):
        raise UnsupportedError("an index must be made of whole numbers, slices, None and `...`.")
    shape = x.probe[tuple(keys)].shape[1:]
    if ... in keys:
        position = keys.index(...)
        named_axes = sum(each is not None for each in keys) - 1
        keys[position : position + 1] = [slice(None)] * (x.rank - named_axes)
    if keys[0] != slice(None):
        raise UnsupportedError("it indexes the batch axis. Begin the index with `:`.")
    for axis, each in enumerate(each for each in keys if each is not None):
        chosen = range(x.probe.shape[axis])[each]
        if isinstance(chosen, int):
            chosen = range(chosen, chosen + 1)
        if chosen.step < 0 or not chosen:
            raise UnsupportedError("a slice must run forwards, and must not be empty.")
        x = graph.slice(x, axis, chosen.start, chosen.stop, chosen.step)
    return graph.reshape(x, shape)


def _reshaped(graph: GraphBuilder, x: Value, result: np.ndarray) -> Value:
    if result.shape[:1] != x.probe.shape[:1]:
        raise UnsupportedError("it moves the batch axis, which must stay first.")
    return graph.reshape(x, result.shape[1:])


def _cast(graph: GraphBuilder, operation: Any, x: Value) -> Value:
    if operation.dtype == "bool" and x.is_exact:
        return graph("where", x, 1, 0)
    if operation.dtype != "float32":
        raise UnsupportedError(f"it casts to {operation.dtype}, and the networks compute in float32.")
    return x


def _concatenate(graph: GraphBuilder, operation: Any, values: list[Any]) -> Value:
    if not all(isinstance(each, Value) for each in values):
        raise UnsupportedError("it joins a constant, which has no batch axis.")
    return graph("concatenate", *values, axis=values[0].axes(operation.axis)[0])


def _activation(name: str) -> Callable[..., Value]:
    return lambda graph, operation, x: activations.ACTIVATIONS[name](graph, x)


_CONVERTERS: dict[str, Callable[..., Value]] = {
    "Add": partial(_arithmetic, "add"),
    "Subtract": partial(_arithmetic, "subtract"),
    "Multiply": partial(_arithmetic, "multiply"),
    "Divide": partial(_arithmetic, "divide"),
    "TrueDivide": partial(_arithmetic, "divide"),
    "Maximum": partial(_arithmetic, "maximum"),
    "Minimum": partial(_arithmetic, "minimum"),
    "Negative": lambda graph, operation, x: graph("multiply", x, -1),
    "Sum": partial(_reduce, "sum"),
    "Mean": partial(_reduce, "mean"),
    "Max": partial(_reduce, "max"),
    "GetItem": _index,
    "ExpandDims": lambda graph, operation, x: _reshaped(graph, x, np.expand_dims(x.probe, operation.axis)),
    "Squeeze": lambda graph, operation, x: _reshaped(graph, x, np.squeeze(x.probe, operation.axis)),
    "Concatenate": _concatenate,
    "Cast": _cast,
    "Relu": _activation("relu"),
    "ReLU": activations.relu_with_options,
    "Tanh": _activation("tanh"),
    "Sigmoid": _activation("sigmoid"),
    "Silu": _activation("silu"),
    "Gelu": lambda graph, operation, x: activations.gelu(graph, x, operation.approximate),
    "Softmax": lambda graph, operation, x: activations.softmax(graph, x, operation.axis),
}
