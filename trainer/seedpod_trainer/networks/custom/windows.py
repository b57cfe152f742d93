"""Convolutions and pools in a graph's operations. A 1D layer is a 2D one over an image of one row."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from seedpod_trainer.networks.custom.builder import GraphBuilder, Value

_BELOW_EVERYTHING = -3e38  # pads a max pool. JSON has no infinity


def convolve(graph: GraphBuilder, layer: Any, x: Value) -> Value:
    """Without the bias and the activation."""
    image = _as_image(graph, x)
    window, strides, dilations = _pair(layer.kernel_size), _pair(layer.strides), _pair(layer.dilation_rate)
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(window, dilations, strict=True)]
    padded = pad(graph, image, _padding(layer.padding, image, spans, strides))
    kernel = graph.weight(layer.kernel, [*window, x.shape[-1], layer.filters])
    return _like(graph, graph("convolve", padded, kernel, strides=strides, dilations=dilations), x)


def pool(operation: str, graph: GraphBuilder, layer: Any, x: Value) -> Value:
    image = _as_image(graph, x)
    window, strides = _pair(layer.pool_size), _pair(layer.strides)
    widths = _padding(layer.padding, image, window, strides)
    is_max = operation == "max_pool"
    y = graph(
        operation, pad(graph, image, widths, _BELOW_EVERYTHING if is_max else 0.0), window=window, strides=strides
    )
    for axis, (before, after) in enumerate(widths):
        if not is_max and before + after:  # Keras leaves the padding out of an average
            starts = np.arange(y.shape[axis]) * strides[axis] - before
            inside = np.minimum(starts + window[axis], image.shape[axis]) - np.maximum(starts, 0)
            y = graph("multiply", y, (window[axis] / inside).reshape(-1, *[1] * (2 - axis)))
    return _like(graph, y, x)


def pad(graph: GraphBuilder, x: Value, widths: Any, value: float = 0.0) -> Value:
    """`widths` has what goes before and after each axis between the batch's and the channels'."""
    if not np.any(widths):
        return x
    return graph("pad", x, widths=[[0, 0], *np.reshape(widths, (-1, 2)).tolist(), [0, 0]], value=value)


def _padding(mode: str, image: Value, spans: list[int], strides: list[int]) -> list[list[int]]:
    widths = []
    for size, span, stride in zip(image.shape[:2], spans, strides, strict=True):
        if mode == "same":
            total = max(0, (math.ceil(size / stride) - 1) * stride + span - size)
            widths.append([total // 2, total - total // 2])
        else:
            widths.append([span - 1 if mode == "causal" else 0, 0])
    return widths


def _pair(sizes: Sequence[int]) -> list[int]:
    return [1, *map(int, sizes)][-2:]


def _as_image(graph: GraphBuilder, x: Value) -> Value:
    return graph.reshape(x, [1, *x.shape][-3:])


def _like(graph: GraphBuilder, image: Value, x: Value) -> Value:
    """`image` with the rank of the layer's input `x`."""
    return graph.reshape(image, image.shape[-len(x.shape) :])
