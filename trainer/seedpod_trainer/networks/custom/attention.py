"""Keras's MultiHeadAttention in a graph's operations. T queries attend to S keys, in each of H heads."""

import math
from typing import Any

import numpy as np

from seedpod_trainer.networks.custom.builder import GraphBuilder, UnsupportedError, Value

_MASKED_SCORE = -1e30


def attend(
    graph: GraphBuilder,
    layer: Any,
    query: Value,
    value: Value,
    key: Value | None = None,
    attention_mask: Any = None,
    use_causal_mask: bool = False,
) -> Value:
    if query.rank != 3 or value.rank != 3 or query.axes(layer.attention_axes) != [1]:
        raise UnsupportedError("it must attend along axis 1 of [batch, items, features]. Reshape its inputs to that.")

    def heads(dense: Any, x: Value, axes: list[int]) -> Value:
        projected = graph.reshape(_project(graph, dense, x), [x.shape[0], layer.num_heads, -1])
        return graph("transpose", projected, axes=axes)

    queries = heads(layer.query_dense, query, [0, 2, 1, 3])  # [B, H, T, size]
    keys = heads(layer.key_dense, key or value, [0, 2, 3, 1])  # [B, H, size, S]
    values = heads(layer.value_dense, value, [0, 2, 1, 3])  # [B, H, S, size]
    scores = graph("multiply", graph("matmul", queries, keys), 1 / math.sqrt(layer.key_dim))
    if attention_mask is not None:
        scores = graph("where", _mask_for_heads(graph, attention_mask), scores, _MASKED_SCORE)
    if use_causal_mask:
        scores = graph("where", np.tri(query.shape[0], value.shape[0]), scores, _MASKED_SCORE)
    attended = graph("transpose", graph("matmul", graph("softmax", scores), values), axes=[0, 2, 1, 3])
    output = _project(graph, layer.output_dense, graph.reshape(attended, [query.shape[0], -1]))
    return graph.reshape(output, [query.shape[0], *layer.output_dense.kernel.shape[2:]])


def _project(graph: GraphBuilder, dense: Any, x: Value) -> Value:
    """One of the layer's four projections, with its heads side by side."""
    y = graph("dense", x, graph.weight(dense.kernel, [x.shape[-1], -1]))
    return y if dense.bias is None else graph("add", y, graph.weight(dense.bias, [-1]))


def _mask_for_heads(graph: GraphBuilder, mask: Any) -> Value:
    if not isinstance(mask, Value) or not mask.is_exact:
        raise UnsupportedError(
            "its attention_mask must come from whole numbers in the observation, such as a MultiBinary. "
            "Floats are normalised, which moves their zeros."
        )
    if mask.rank not in (3, 4):
        raise UnsupportedError("its attention_mask must be [batch, queries, keys], or [batch, 1, keys].")
    return mask if mask.rank == 4 else graph.reshape(mask, [1, *mask.shape])
