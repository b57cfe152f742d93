"""The TensorFlow form of core's networks, over whole sequences."""

from seedpod_core.policy.network import Layer, Network
from seedpod_trainer.networks.runtime import tf

Tensors = dict[str, tf.Tensor]
_ACTIVATIONS = {"linear": tf.identity, "tanh": tf.tanh, "relu": tf.nn.relu}


def feed(layer: Layer, weights: Tensors, x: tf.Tensor) -> tf.Tensor:
    w = weights[f"{layer.name}.w"]
    y = tf.nn.conv2d(x, w, layer.stride, "VALID") if layer.kind == "conv" else tf.reshape(x, [-1, layer.inputs]) @ w
    return _ACTIVATIONS[layer.activation](y + weights[f"{layer.name}.b"])


def _cell(layer: Layer, recurrent: tf.Tensor, new: tf.Tensor, state: list[tf.Tensor]) -> list[tf.Tensor]:
    old = state[0] @ recurrent
    if layer.kind == "gru":
        (update, reset, candidate), (old_update, old_reset, old_candidate) = tf.split(new, 3, 1), tf.split(old, 3, 1)
        candidate = tf.tanh(candidate + tf.sigmoid(reset + old_reset) * old_candidate)
        return [candidate + tf.sigmoid(update + old_update) * (state[0] - candidate)]
    write, forget, read, candidate = tf.split(new + old, 4, 1)
    cell = tf.sigmoid(forget) * state[1] + tf.sigmoid(write) * tf.tanh(candidate)
    return [tf.sigmoid(read) * tf.tanh(cell), cell]


def unroll(layer: Layer, weights: Tensors, x: tf.Tensor, state: tf.Tensor, continues: tf.Tensor) -> tf.Tensor:
    """The memory's outputs [L x B, size] for `x` [L x B, inputs]. It is wiped wherever `continues` [L, B] is 0."""
    length, rows = continues.shape
    new = tf.reshape(x @ weights[f"{layer.name}.w"] + weights[f"{layer.name}.b"], [length, rows, -1])
    recurrent = weights[f"{layer.name}.u"]

    def step(t: tf.Tensor, parts: list[tf.Tensor], outputs: tf.TensorArray) -> tuple[object, ...]:
        parts = _cell(layer, recurrent, inputs.read(t), parts)
        return t + 1, [part * continues[t][:, None] for part in parts], outputs.write(t, parts[0])

    inputs = tf.TensorArray(tf.float32, length).unstack(new)
    outputs = tf.TensorArray(tf.float32, length, element_shape=[rows, layer.outputs])
    start = (0, tf.split(state, state.shape[1] // layer.outputs, 1), outputs)
    outputs = tf.while_loop(lambda t, *_: t < length, step, start, maximum_iterations=length)[2]
    return tf.reshape(outputs.stack(), [-1, layer.outputs])


def forward(
    network: Network, weights: Tensors, inputs: Tensors, state: tf.Tensor, continues: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The output and the last hidden layer for normalised inputs [L x B, ...], time first, from `state` [B, size]."""
    encoded = []
    for part, layers in network.encoders.items():
        x = tf.cast(inputs[part], tf.float32) / 255 if layers else inputs[part]
        for layer in layers:
            x = feed(layer, weights, x)
        encoded.append(x)
    x = tf.concat(encoded, 1)
    if network.memory:
        x = tf.concat([x, unroll(network.memory, weights, x, state, continues)], 1)
    for layer in network.hidden:
        x = feed(layer, weights, x)
    return feed(network.head, weights, x), x
