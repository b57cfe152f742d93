"""A policy as an ONNX graph, from the raw observation to the environment's action.

Everything that is carried between steps is one vector, `state`, which is all zeros at the start of an episode: the
memory, then, with stacked frames, a flag that the episode has begun and each part's earlier frames.
"""

import math

import numpy as np

from seedpod.exports.onnx_graph import Graph
from seedpod_core.policy.actions import ActionLayout
from seedpod_core.policy.actor import FORBIDDEN, Actor
from seedpod_core.policy.moments import CLIP
from seedpod_core.policy.network import Layer
from seedpod_core.policy.observations import Arrays, Leaf, ObservationLayout, is_image


def as_onnx(actor: Actor, metadata: dict[str, str]) -> bytes:
    graph, network, layout = Graph(), actor.design.network, actor.design.observations.public()
    parts = _encode(graph, layout)
    stacked_size = 1 + sum(map(math.prod, layout.shapes().values())) if layout.frames > 1 else 0
    state_size = network.state_size + stacked_size
    if state_size:
        graph.input("state", np.float32, [state_size])
    carried: list[str] = []
    if stacked_size:
        parts, carried = _stack(graph, layout, parts, network.state_size)

    x = graph.join([_features(graph, actor, part, parts[part]) for part in network.encoders])
    if network.memory:
        memory = _recur(graph, network.memory, actor.weights, x, graph.columns("state", 0, network.state_size))
        x, carried = graph.join([x, memory[0]]), [*memory, *carried]
    for layer in [*network.hidden, network.head]:
        x = _feed(graph, layer, actor.weights, x)

    actions = actor.design.actions
    graph.output("action", (_choose if actions.sizes else _scale)(graph, actions, x), actions.dtype, actions.shape)
    if state_size:
        graph.output("next_state", graph.join(carried), np.float32, [state_size])
    return graph.to_bytes(metadata)


def _encode(graph: Graph, layout: ObservationLayout) -> dict[str, str]:
    pieces: dict[str, list[str]] = {}
    for leaf in layout.leaves:
        pieces.setdefault(leaf.part, []).append(_encode_leaf(graph, leaf))
    return {part: graph.join(values) for part, values in pieces.items()}


def _encode_leaf(graph: Graph, leaf: Leaf) -> str:
    dtype = np.uint8 if is_image(leaf.part) else np.int64 if leaf.sizes else np.float32
    x = graph.input(".".join(map(str, ["observation", *leaf.path])), dtype, leaf.shape)
    if leaf.sizes and leaf.starts:
        # One-hot: each choice is repeated once for each of its options, and compared with them.
        owners = np.repeat(np.arange(len(leaf.sizes)), leaf.sizes)
        options = np.concatenate([start + np.arange(size) for start, size in zip(leaf.starts, leaf.sizes, strict=True)])
        x = graph("Equal", graph("Gather", graph.reshape(x, [len(leaf.sizes)]), owners, axis=1), options)
    x = graph.cast(x, np.float32)
    return graph("Transpose", x, perm=[0, 2, 3, 1]) if leaf.channels_first else graph.reshape(x, leaf.encoded_shape)


def _stack(graph: Graph, layout: ObservationLayout, frame: dict[str, str], at: int) -> tuple[dict[str, str], list[str]]:
    """The stacked parts, and what they add to the next state. Their past starts at column `at` of the state."""
    flag = graph.columns("state", at, at + 1)
    begun = graph("Greater", flag, 0.5)
    stacked, carried, at = {}, [graph("Max", flag, 1.0)], at + 1
    for part, shape in layout.shapes().items():
        size = math.prod(shape)
        earlier = graph.reshape(graph.columns("state", at, at + size), shape)
        shifted = graph.join([graph.columns(earlier, shape[-1] // layout.frames, shape[-1]), frame[part]])
        repeated = graph.join([frame[part]] * layout.frames)
        stacked[part] = graph("Where", graph.reshape(begun, [1] * len(shape)), shifted, repeated)
        carried.append(graph.reshape(stacked[part], [size]))
        at += size
    return stacked, carried


def _features(graph: Graph, actor: Actor, part: str, x: str) -> str:
    if part in actor.normalizers:
        shift, scale = actor.normalizers[part].affine
        x = graph.clip(graph("Mul", graph("Sub", x, shift), scale), -CLIP, CLIP)
    layers = actor.design.network.encoders[part]
    x = graph("Div", x, 255.0) if layers else x
    for layer in layers:
        x = _feed(graph, layer, actor.weights, x)
    return x


def _feed(graph: Graph, layer: Layer, weights: Arrays, x: str) -> str:
    w, b = weights[f"{layer.name}.w"], weights[f"{layer.name}.b"]
    if layer.kind == "conv":
        channels_first = graph("Transpose", x, perm=[0, 3, 1, 2])
        y = graph("Conv", channels_first, w.transpose(3, 2, 0, 1), b, strides=[layer.stride] * 2)
        y = graph("Transpose", y, perm=[0, 2, 3, 1])
    else:
        y = graph("Gemm", graph.reshape(x, [layer.inputs]), w, b)
    return y if layer.activation == "linear" else graph(layer.activation.capitalize(), y)


def _recur(graph: Graph, layer: Layer, weights: Arrays, x: str, state: str) -> list[str]:
    """The next state in pieces, the layer's output first."""
    n = layer.outputs

    def block(value: str, index: int) -> str:
        return graph.columns(value, index * n, (index + 1) * n)

    new = graph("Gemm", x, weights[f"{layer.name}.w"], weights[f"{layer.name}.b"])
    old = graph("MatMul", block(state, 0), weights[f"{layer.name}.u"])
    both = graph("Add", new, old)
    gates = graph("Sigmoid", both)
    if layer.kind == "gru":
        candidate = graph("Tanh", graph("Add", block(new, 2), graph("Mul", block(gates, 1), block(old, 2))))
        return [graph("Add", candidate, graph("Mul", block(gates, 0), graph("Sub", state, candidate)))]
    kept = graph("Mul", block(gates, 1), block(state, 1))
    cell = graph("Add", kept, graph("Mul", block(gates, 0), graph("Tanh", block(both, 3))))
    return [graph("Mul", block(gates, 2), graph("Tanh", cell)), cell]


def _choose(graph: Graph, actions: ActionLayout, logits: str) -> str:
    logits = graph("Where", graph.input("mask", np.bool_, [actions.outputs]), logits, FORBIDDEN)
    best = [graph("ArgMax", graph.columns(logits, group.start, group.stop), axis=1) for group in actions.groups]
    return graph("Add", graph.join(best), actions.starts)


def _scale(graph: Graph, actions: ActionLayout, means: str) -> str:
    centre, radius, low, high = actions.scaling
    # Bounds are rounded inwards, so that a float64 space contains the action.
    with np.errstate(over="ignore"):
        low32, high32 = low.astype(np.float32), high.astype(np.float32)
    low32 = np.where(low32 < low, np.nextafter(low32, np.inf), low32)
    high32 = np.where(high32 > high, np.nextafter(high32, -np.inf), high32)
    clipped = graph.clip(graph("Add", graph("Mul", means, radius), centre), low32, high32)
    return graph("Round", clipped) if "int" in actions.dtype else clipped
