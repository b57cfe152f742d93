"""The TensorFlow form of the networks in `seedpod_core.policy.network`, over whole sequences."""

import math
from collections.abc import Callable, Sequence

from seedpod_core.policy.network import NORMALIZED_RELU, Layer, Network
from seedpod_trainer.networks.flat import Shapes
from seedpod_trainer.networks.graph import apply_graph
from seedpod_trainer.networks.runtime import tf

Tensors = dict[str, tf.Tensor]
_ACTIVATIONS = {"linear": tf.identity, "tanh": tf.tanh, "relu": tf.nn.relu, NORMALIZED_RELU: tf.nn.relu}


def unflatten(flat: tf.Tensor, shapes: Shapes) -> Tensors:
    """The named weights in a flat vector."""
    pieces = tf.split(flat, [math.prod(shape) for shape in shapes.values()])
    return {name: tf.reshape(piece, shape) for (name, shape), piece in zip(shapes.items(), pieces, strict=True)}


def flatten(weights: Tensors, shapes: Shapes) -> tf.Tensor:
    """The inverse of `unflatten`."""
    return tf.concat([tf.reshape(weights[name], [-1]) for name in shapes], 0)


@tf.custom_gradient
def rms_normalize(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    """Each row divided by its root mean square (Zhang and Sennrich 2019), with no weights of its own.

    The gradient is written out because the automatic one makes several more passes over the rows.
    """
    scale = tf.math.rsqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True) + 1e-5)
    y = x * scale

    def gradient(upstream: tf.Tensor) -> tf.Tensor:
        return scale * (upstream - y * tf.reduce_mean(upstream * y, -1, keepdims=True))

    return y, gradient


def apply_layer(layer: Layer, weights: Tensors, x: tf.Tensor, normalized: bool = False) -> tf.Tensor:
    """A convolution without padding, or a dense layer, which flattens its input.

    With `normalized`, `rms_normalize` comes before the activation.
    """
    kernel = weights[f"{layer.name}.w"]
    if layer.kind == "conv":
        y = tf.nn.conv2d(x, kernel, layer.stride, "VALID")
    else:
        y = tf.reshape(x, [-1, layer.inputs]) @ kernel
    y += weights[f"{layer.name}.b"]
    if normalized or layer.activation == NORMALIZED_RELU:
        y = rms_normalize(y)
    return _ACTIVATIONS[layer.activation](y)


def _gru_cell(from_input: tf.Tensor, from_state: tf.Tensor, state: list[tf.Tensor]) -> list[tf.Tensor]:
    input_update, input_reset, input_candidate = tf.split(from_input, 3, 1)
    state_update, state_reset, state_candidate = tf.split(from_state, 3, 1)
    candidate = tf.tanh(input_candidate + tf.sigmoid(input_reset + state_reset) * state_candidate)
    return [candidate + tf.sigmoid(input_update + state_update) * (state[0] - candidate)]


def _lstm_cell(from_input: tf.Tensor, from_state: tf.Tensor, state: list[tf.Tensor]) -> list[tf.Tensor]:
    input_gate, forget_gate, output_gate, candidate = tf.split(from_input + from_state, 4, 1)
    cell = tf.sigmoid(forget_gate) * state[1] + tf.sigmoid(input_gate) * tf.tanh(candidate)
    return [tf.sigmoid(output_gate) * tf.tanh(cell), cell]


def unroll(layer: Layer, weights: Tensors, x: tf.Tensor, state: tf.Tensor, continues: tf.Tensor) -> tf.Tensor:
    """A recurrent layer's outputs [L x B, size] for `x` [L x B, inputs]. It resets wherever `continues` [L, B] is 0."""
    length, rows = continues.shape
    cell = _gru_cell if layer.kind == "gru" else _lstm_cell
    # The inputs' share of the gates does not depend on the state, so it is one product for all steps.
    projected = x @ weights[f"{layer.name}.w"] + weights[f"{layer.name}.b"]
    from_inputs = tf.TensorArray(tf.float32, length).unstack(tf.reshape(projected, [length, rows, -1]))
    recurrent_kernel = weights[f"{layer.name}.u"]

    def one_step(t: tf.Tensor, parts: list[tf.Tensor], outputs: tf.TensorArray) -> tuple[object, ...]:
        parts = cell(from_inputs.read(t), parts[0] @ recurrent_kernel, parts)
        carried = [part * continues[t][:, None] for part in parts]
        return t + 1, carried, outputs.write(t, parts[0])

    first_parts = tf.split(state, state.shape[1] // layer.outputs, 1)  # the output and, for an LSTM, the cell
    outputs = tf.TensorArray(tf.float32, length, element_shape=[rows, layer.outputs])
    start = (0, first_parts, outputs)
    _, _, outputs = tf.while_loop(lambda t, *_: t < length, one_step, start, maximum_iterations=length)
    return tf.reshape(outputs.stack(), [-1, layer.outputs])


def encode_image(layers: Sequence[Layer], weights: Tensors, images: tf.Tensor) -> tf.Tensor:
    """The features [N, size] of images [N, height, width, channels] of integers, on the scale of bytes."""
    kernel = f"{layers[0].name}.w"
    weights = weights | {kernel: weights[kernel] / 255}  # which saves a pass over the pixels
    x = tf.cast(images, tf.float32)
    for layer in layers:
        x = apply_layer(layer, weights, x)
    return x


def encode(network: Network, weights: Tensors, inputs: Tensors) -> tf.Tensor:
    """The features [N, size] of all parts of the observation, side by side."""
    if network.custom:
        return apply_graph(network.custom, weights, inputs)
    # Only images have an encoder.
    parts = network.encoders.items()
    return tf.concat(
        [encode_image(layers, weights, inputs[part]) if layers else inputs[part] for part, layers in parts], 1
    )


def forward(
    network: Network, weights: Tensors, inputs: Tensors, state: tf.Tensor, continues: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The output and the last hidden layer for normalised inputs [L x B, ...], time first, from `state` [B, size]."""
    x = encode(network, weights, inputs)
    if network.memory:
        x = tf.concat([x, unroll(network.memory, weights, x, state, continues)], 1)
    for layer in network.hidden:
        x = apply_layer(layer, weights, x)
    return apply_layer(network.head, weights, x), x
