"""A policy as an ONNX graph, from the raw observation to the environment's action.

Everything that is carried between steps is one vector, `state`, which is all zeros at the start of an episode: the
memory, then, with stacked frames, a flag that the episode has begun and each part's earlier frames.
"""

import math

import numpy as np

from seedpod.exports.onnx_encoder import add_encoder
from seedpod.exports.onnx_graph import OnnxGraph
from seedpod_core.policy.actions import ActionLayout
from seedpod_core.policy.actor import FORBIDDEN, Actor, PolicyDesign
from seedpod_core.policy.graph import RAW
from seedpod_core.policy.moments import CLIP
from seedpod_core.policy.network import Layer
from seedpod_core.policy.observations import Arrays, Leaf, ObservationLayout, is_image


def as_onnx(actor: Actor, metadata: dict[str, str]) -> bytes:
    """The bytes of an ONNX model that gives the actor's deterministic action."""
    graph = OnnxGraph()
    network = actor.design.network
    layout = actor.design.observations.public()
    parts = _encode_observation(graph, layout)
    stacked_size = _frame_stack_size(layout)
    state_size = network.state_size + stacked_size
    if state_size:
        graph.input("state", np.float32, [state_size])
    next_state: list[str] = []
    if stacked_size:
        parts, next_state = _stack_frames(graph, layout, parts, network.state_size)

    x = _features(graph, actor, parts)
    if network.memory:
        memory = graph.columns("state", 0, network.state_size)
        next_memory = _recurrent_step(graph, network.memory, actor.weights, x, memory)
        x = graph.concat([x, next_memory[0]])
        next_state = [*next_memory, *next_state]
    for layer in [*network.hidden, network.head]:
        x = _apply_layer(graph, layer, actor.weights, x)

    _add_action_outputs(graph, actor.design, x)
    if state_size:
        graph.output("next_state", graph.concat(next_state), np.float32, [state_size])
    return graph.to_bytes(metadata)


def _frame_stack_size(layout: ObservationLayout) -> int:
    """The columns of the state that stacked frames take: the flag, and the frames of every part."""
    if layout.frames == 1:
        return 0
    return 1 + sum(math.prod(shape) for shape in layout.shapes().values())


def _encode_observation(graph: OnnxGraph, layout: ObservationLayout) -> dict[str, str]:
    """Add an input for each leaf of the observation space, and return each part as one float array."""
    pieces: dict[str, list[str]] = {}
    for leaf in layout.leaves:
        pieces.setdefault(leaf.part, []).append(_encode_leaf(graph, leaf))
    return {part: graph.concat(values) for part, values in pieces.items()}


def _input_dtype(leaf: Leaf) -> type[np.generic]:
    if is_image(leaf.part):
        return np.uint8
    return np.int64 if leaf.sizes else np.float32


def _encode_leaf(graph: OnnxGraph, leaf: Leaf) -> str:
    name = ".".join(map(str, ["observation", *leaf.path]))
    x = graph.input(name, _input_dtype(leaf), leaf.shape)
    if leaf.sizes and leaf.starts:
        # One-hot: each choice is repeated once for each of its options, and compared with them.
        choice_of_option = np.repeat(np.arange(len(leaf.sizes)), leaf.sizes)
        options = np.concatenate([start + np.arange(size) for start, size in zip(leaf.starts, leaf.sizes, strict=True)])
        choices = graph.reshape(x, [len(leaf.sizes)])
        x = graph("Equal", graph("Gather", choices, choice_of_option, axis=1), options)
    x = graph.cast(x, np.float32)
    x = graph("Transpose", x, perm=[0, 2, 3, 1]) if leaf.channels_first else graph.reshape(x, leaf.encoded_shape)
    if leaf.low:
        shift, scale = leaf.stretch
        x = graph.clip(graph("Round", graph("Mul", graph("Sub", x, shift), scale)), 0.0, 255.0)
    return x


def _stack_frames(
    graph: OnnxGraph, layout: ObservationLayout, frame: dict[str, str], column: int
) -> tuple[dict[str, str], list[str]]:
    """The stacked parts, and what they add to the next state. Theirs begins at `column` of the state."""
    flag = graph.columns("state", column, column + 1)
    begun = graph("Greater", flag, 0.5)
    stacked = {}
    next_state = [graph("Max", flag, 1.0)]
    column += 1
    for part, shape in layout.shapes().items():
        size = math.prod(shape)
        earlier = graph.reshape(graph.columns("state", column, column + size), shape)
        shifted = graph.concat([graph.columns(earlier, shape[-1] // layout.frames, shape[-1]), frame[part]])
        repeated = graph.concat([frame[part]] * layout.frames)
        stacked[part] = graph("Where", graph.reshape(begun, [1] * len(shape)), shifted, repeated)
        next_state.append(graph.reshape(stacked[part], [size]))
        column += size
    return stacked, next_state


def _features(graph: OnnxGraph, actor: Actor, parts: dict[str, str]) -> str:
    network = actor.design.network
    if not network.custom:
        return graph.concat([_part_features(graph, actor, part, parts[part]) for part in network.encoders])
    inputs = {part: _normalize(graph, actor, part, x) for part, x in parts.items()}
    return add_encoder(graph, network.custom, actor.weights, inputs | {RAW + part: x for part, x in parts.items()})


def _normalize(graph: OnnxGraph, actor: Actor, part: str, x: str) -> str:
    if part not in actor.normalizers:
        return x
    shift, scale = actor.normalizers[part].affine
    x = graph("Mul", graph("Sub", x, shift), scale)
    return x if is_image(part) else graph.clip(x, -CLIP, CLIP)


def _part_features(graph: OnnxGraph, actor: Actor, part: str, x: str) -> str:
    """One part of the observation, normalised and put through its encoder."""
    x = _normalize(graph, actor, part, x)
    layers = actor.design.network.encoders[part]
    if layers:  # only images have an encoder
        x = graph("Div", x, 255.0)
    for layer in layers:
        x = _apply_layer(graph, layer, actor.weights, x)
    return x


def _apply_layer(graph: OnnxGraph, layer: Layer, weights: Arrays, x: str) -> str:
    kernel = weights[f"{layer.name}.w"]
    bias = weights[f"{layer.name}.b"]
    if layer.kind == "conv":
        channels_first = graph("Transpose", x, perm=[0, 3, 1, 2])
        y = graph("Conv", channels_first, kernel.transpose(3, 2, 0, 1), bias, strides=[layer.stride] * 2)
        y = graph("Transpose", y, perm=[0, 2, 3, 1])
    else:
        y = graph("Gemm", graph.reshape(x, [layer.inputs]), kernel, bias)
    return y if layer.activation == "linear" else graph(layer.activation.capitalize(), y)


def _recurrent_step(graph: OnnxGraph, layer: Layer, weights: Arrays, x: str, state: str) -> list[str]:
    """One step of a GRU or an LSTM. Returns the next state in pieces, the layer's output first.

    The weights hold blocks side by side. A GRU's are update, reset and candidate. An LSTM's are input, forget, output
    and candidate.
    """
    units = layer.outputs

    def block(value: str, index: int) -> str:
        return graph.columns(value, index * units, (index + 1) * units)

    from_input = graph("Gemm", x, weights[f"{layer.name}.w"], weights[f"{layer.name}.b"])
    from_state = graph("MatMul", block(state, 0), weights[f"{layer.name}.u"])
    summed = graph("Add", from_input, from_state)
    gates = graph("Sigmoid", summed)
    if layer.kind == "gru":
        input_term = block(from_input, 2)
        reset_term = graph("Mul", block(gates, 1), block(from_state, 2))
        candidate = graph("Tanh", graph("Add", input_term, reset_term))
        kept = graph("Mul", block(gates, 0), graph("Sub", state, candidate))
        return [graph("Add", candidate, kept)]
    kept = graph("Mul", block(gates, 1), block(state, 1))
    added = graph("Mul", block(gates, 0), graph("Tanh", block(summed, 3)))
    cell = graph("Add", kept, added)
    output = graph("Mul", block(gates, 2), graph("Tanh", cell))
    return [output, cell]


def _add_action_outputs(graph: OnnxGraph, design: PolicyDesign, output: str) -> None:
    """Add an output for each leaf of the action space, from the network's."""
    actions = design.actions
    pieces = {}
    if actions.low:
        means = graph.columns(output, 0, actions.box_dimensions) if actions.is_mixed else output
        pieces["box"] = _continuous_action(graph, actions, graph("Tanh", means) if design.tanh_means else means)
    if actions.sizes:
        logits = graph.columns(output, actions.box_dimensions, actions.outputs) if actions.is_mixed else output
        pieces["choices"] = _discrete_action(graph, actions, logits)
    for leaf in actions.leaves:
        layout = leaf.layout
        value, offset = (pieces["choices"], actions.box_dimensions) if layout.sizes else (pieces["box"], 0)
        if leaf.path:
            value = graph.columns(value, leaf.columns.start - offset, leaf.columns.stop - offset)
        if layout.low and "int" in layout.dtype:
            value = graph("Round", value)
        graph.output(leaf.name, value, layout.dtype, layout.shape)


def _discrete_action(graph: OnnxGraph, actions: ActionLayout, logits: str) -> str:
    """The likeliest option that the mask allows, for each discrete choice."""
    logits = graph("Where", graph.input("mask", np.bool_, [actions.options]), logits, FORBIDDEN)
    best = [graph("ArgMax", graph.columns(logits, group.start, group.stop), axis=1) for group in actions.groups]
    return graph("Add", graph.concat(best), actions.starts)


def _continuous_action(graph: OnnxGraph, actions: ActionLayout, means: str) -> str:
    """The means, scaled and clipped to the bounds of the action space."""
    centre, radius, low, high = actions.scaling
    # Bounds are rounded inwards, so that a float64 space contains the action.
    with np.errstate(over="ignore"):
        low32, high32 = low.astype(np.float32), high.astype(np.float32)
    low32 = np.where(low32 < low, np.nextafter(low32, np.inf), low32)
    high32 = np.where(high32 > high, np.nextafter(high32, -np.inf), high32)
    return graph.clip(graph("Add", graph("Mul", means, radius), centre), low32, high32)
