"""A network described as plain data, and its forward pass in NumPy. TensorFlow and ONNX use the same data."""

from dataclasses import dataclass

import numpy as np

from seedpod_core.policy.graph import Graph
from seedpod_core.policy.graph_operations import run_graph
from seedpod_core.policy.observations import Arrays

NORMALIZED_RELU = "normalizedRelu"
"""ReLU of the units divided by their root mean square. Only value networks have it, so no stored policy does."""
GATES = {"lstm": 4, "gru": 3}


@dataclass(frozen=True)
class Layer:
    """A `dense`, `conv`, `lstm` or `gru` layer. Its weights are `NAME.w`, `NAME.b` and, if recurrent, `NAME.u`."""

    kind: str
    name: str
    inputs: int
    outputs: int
    activation: str = "linear"
    kernel: int = 0
    stride: int = 0

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each of its weights."""
        width = self.outputs * GATES.get(self.kind, 1)
        window = (self.kernel, self.kernel) if self.kind == "conv" else ()
        shapes = {f"{self.name}.w": (*window, self.inputs, width), f"{self.name}.b": (width,)}
        if self.kind in GATES:
            shapes[f"{self.name}.u"] = (self.outputs, width)
        return shapes


@dataclass(frozen=True)
class Network:
    """Encoders, an optional recurrent layer (`memory`), hidden layers, and an output layer (`head`).

    Each part of the observation goes through its encoder, which for a vector is empty, and the results are joined.
    The hidden layers read those features and, beside them, the recurrent layer's output.
    """

    encoders: dict[str, list[Layer]]
    memory: Layer | None
    hidden: list[Layer]
    head: Layer
    custom: Graph | None = None
    """A user's encoder of the whole observation. It takes the place of `encoders`, which is then empty."""

    @property
    def parts(self) -> list[str]:
        """The parts of the observation that it reads."""
        return self.custom.parts if self.custom else list(self.encoders)

    @property
    def has_convolutions(self) -> bool:
        custom_nodes = self.custom.nodes if self.custom else []
        return any(self.encoders.values()) or any(node.operation == "convolve" for node in custom_nodes)

    @property
    def layers(self) -> list[Layer]:
        encoding = [layer for layers in self.encoders.values() for layer in layers]
        recurrent = [self.memory] if self.memory else []
        return [*encoding, *recurrent, *self.hidden, self.head]

    @property
    def state_size(self) -> int:
        """The width of the recurrent state. An LSTM's is its output followed by its cell."""
        if self.memory is None:
            return 0
        return 2 * self.memory.outputs if self.memory.kind == "lstm" else self.memory.outputs

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each of its weights."""
        shapes = {name: shape for layer in self.layers for name, shape in layer.shapes().items()}
        return shapes | self.custom.shapes() if self.custom else shapes


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 * np.tanh(0.5 * x) + 0.5  # unlike the form with exp, this cannot overflow


def apply_layer(layer: Layer, weights: Arrays, x: np.ndarray) -> np.ndarray:
    """A dense layer, which flattens images, or a convolution without padding over [B, height, width, channels]."""
    w = weights[f"{layer.name}.w"]
    if layer.kind == "conv":
        windows = np.lib.stride_tricks.sliding_window_view(x, (layer.kernel, layer.kernel), axis=(1, 2))
        y = np.tensordot(windows[:, :: layer.stride, :: layer.stride], w, axes=((4, 5, 3), (0, 1, 2)))
    else:
        y = x.reshape(len(x), layer.inputs).dot(w)  # a call of `@` costs more
    y += weights[f"{layer.name}.b"]
    if layer.activation == "linear":
        return y
    if layer.activation == "tanh":
        return np.tanh(y, out=y)
    if layer.activation == NORMALIZED_RELU:
        y /= np.sqrt(np.square(y).mean(axis=1, keepdims=True) + 1e-5)
    return np.maximum(y, 0, out=y)


def recurrent_step(layer: Layer, weights: Arrays, x: np.ndarray, state: np.ndarray) -> np.ndarray:
    """The next state. LSTM gates are ordered input, forget, output, candidate; a GRU's update, reset, candidate."""
    n = layer.outputs
    from_input = x @ weights[f"{layer.name}.w"] + weights[f"{layer.name}.b"]
    from_state = state[:, :n] @ weights[f"{layer.name}.u"]
    if layer.kind == "gru":
        gates = _sigmoid(from_input[:, : 2 * n] + from_state[:, : 2 * n])
        update_gate = gates[:, :n]
        reset_gate = gates[:, n:]
        candidate = np.tanh(from_input[:, 2 * n :] + reset_gate * from_state[:, 2 * n :])
        return candidate + update_gate * (state - candidate)
    summed = from_input
    summed += from_state  # in place, to save an allocation
    gates = _sigmoid(summed[:, : 3 * n])
    input_gate = gates[:, :n]
    forget_gate = gates[:, n : 2 * n]
    output_gate = gates[:, 2 * n :]
    candidate = np.tanh(summed[:, 3 * n :])
    cell = forget_gate * state[:, n:] + input_gate * candidate
    return np.concatenate([output_gate * np.tanh(cell), cell], axis=1)


def forward(
    network: Network, weights: Arrays, inputs: Arrays, state: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One step over a batch of normalised inputs: the output, the last hidden layer, and the next state."""
    encoded = [run_graph(network.custom, weights, inputs)] if network.custom else []
    for part, layers in network.encoders.items():
        x = inputs[part]
        if layers:  # only images have an encoder
            x = x.astype(np.float32) / 255
        for layer in layers:
            x = apply_layer(layer, weights, x)
        encoded.append(x)
    x = encoded[0] if len(encoded) == 1 else np.concatenate(encoded, axis=1)
    if network.memory:
        state = recurrent_step(network.memory, weights, x, state)
        x = np.concatenate([x, state[:, : network.memory.outputs]], axis=1)
    for layer in network.hidden:
        x = apply_layer(layer, weights, x)
    return apply_layer(network.head, weights, x), x, state
