"""The one description of a network, and its NumPy form."""

from dataclasses import dataclass

import numpy as np

from seedpod_core.policy.observations import Arrays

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
        width = self.outputs * GATES.get(self.kind, 1)
        window = (self.kernel, self.kernel) if self.kind == "conv" else ()
        shapes = {f"{self.name}.w": (*window, self.inputs, width), f"{self.name}.b": (width,)}
        return shapes | ({f"{self.name}.u": (self.outputs, width)} if self.kind in GATES else {})


@dataclass(frozen=True)
class Network:
    """Each part goes through its encoder. The hidden layers read the joined result and, beside it, the memory of it."""

    encoders: dict[str, list[Layer]]
    memory: Layer | None
    hidden: list[Layer]
    head: Layer

    @property
    def layers(self) -> list[Layer]:
        encoding = [layer for layers in self.encoders.values() for layer in layers]
        return [*encoding, *([self.memory] if self.memory else []), *self.hidden, self.head]

    @property
    def state_size(self) -> int:
        """An LSTM's state is its output followed by its cell."""
        return 0 if self.memory is None else self.memory.outputs * (2 if self.memory.kind == "lstm" else 1)


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 * np.tanh(0.5 * x) + 0.5


def feed(layer: Layer, weights: Arrays, x: np.ndarray) -> np.ndarray:
    """A dense layer, which flattens images, or a convolution without padding over [B, height, width, channels]."""
    w = weights[f"{layer.name}.w"]
    if layer.kind == "conv":
        windows = np.lib.stride_tricks.sliding_window_view(x, (layer.kernel, layer.kernel), axis=(1, 2))
        y = np.tensordot(windows[:, :: layer.stride, :: layer.stride], w, axes=((4, 5, 3), (0, 1, 2)))
    else:
        y = x.reshape(len(x), layer.inputs) @ w
    y += weights[f"{layer.name}.b"]
    if layer.activation == "linear":
        return y
    return np.tanh(y, out=y) if layer.activation == "tanh" else np.maximum(y, 0, out=y)


def recur(layer: Layer, weights: Arrays, x: np.ndarray, state: np.ndarray) -> np.ndarray:
    """The next state. LSTM gates are ordered input, forget, output, candidate; a GRU's update, reset, candidate."""
    n = layer.outputs
    new = x @ weights[f"{layer.name}.w"] + weights[f"{layer.name}.b"]
    old = state[:, :n] @ weights[f"{layer.name}.u"]
    if layer.kind == "gru":
        gates = _sigmoid(new[:, : 2 * n] + old[:, : 2 * n])
        candidate = np.tanh(new[:, 2 * n :] + gates[:, n:] * old[:, 2 * n :])
        return candidate + gates[:, :n] * (state - candidate)
    new += old
    gates = _sigmoid(new[:, : 3 * n])
    cell = gates[:, n : 2 * n] * state[:, n:] + gates[:, :n] * np.tanh(new[:, 3 * n :])
    return np.concatenate([gates[:, 2 * n :] * np.tanh(cell), cell], axis=1)


def forward(
    network: Network, weights: Arrays, inputs: Arrays, state: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One step over a batch of normalised inputs: the output, the last hidden layer, and the next state."""
    encoded = []
    for part, layers in network.encoders.items():
        x = inputs[part].astype(np.float32) / 255 if layers else inputs[part]
        for layer in layers:
            x = feed(layer, weights, x)
        encoded.append(x)
    x = encoded[0] if len(encoded) == 1 else np.concatenate(encoded, axis=1)
    if network.memory:
        state = recur(network.memory, weights, x, state)
        x = np.concatenate([x, state[:, : network.memory.outputs]], axis=1)
    for layer in network.hidden:
        x = feed(layer, weights, x)
    return feed(network.head, weights, x), x, state
