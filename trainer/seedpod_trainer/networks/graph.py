"""The TensorFlow form of the graphs in `seedpod_core.policy.graph`."""

from collections.abc import Callable

from seedpod_core.policy.graph import Graph, read_input
from seedpod_trainer.networks.runtime import tf


def _dense(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    inputs, outputs = kernel.shape
    return tf.reshape(tf.reshape(x, [-1, inputs]) @ kernel, [-1, *x.shape[1:-1], outputs])


def _embed(indices: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
    # Multiplying makes the table's gradient an ordinary tensor. The optimisers take no sparse ones.
    return tf.gather(table * 1.0, tf.cast(indices, tf.int32))


OPERATIONS: dict[str, Callable[..., tf.Tensor]] = {
    "add": tf.add,
    "subtract": tf.subtract,
    "multiply": tf.multiply,
    "divide": tf.divide,
    "maximum": tf.maximum,
    "minimum": tf.minimum,
    "where": lambda condition, x, y: tf.where(condition != 0, x, y),
    "abs": tf.abs,
    "elu": tf.nn.elu,
    "erf": tf.math.erf,
    "exp": tf.exp,
    "relu": tf.nn.relu,
    "round": tf.round,
    "sigmoid": tf.sigmoid,
    "softplus": tf.nn.softplus,
    "sqrt": tf.sqrt,
    "tanh": tf.tanh,
    "softmax": tf.nn.softmax,
    "argmax": lambda x: tf.cast(tf.argmax(x, -1), tf.float32),
    "sum": lambda x, axes: tf.reduce_sum(x, axes, keepdims=True),
    "mean": lambda x, axes: tf.reduce_mean(x, axes, keepdims=True),
    "max": lambda x, axes: tf.reduce_max(x, axes, keepdims=True),
    "reshape": lambda x, shape: tf.reshape(x, [-1, *shape]),
    "transpose": lambda x, axes: tf.transpose(x, axes),
    "slice": lambda x, axis, start, stop, step: x[(*[slice(None)] * axis, slice(start, stop, step))],
    "concatenate": lambda *values, axis: tf.concat(values, axis),
    "pad": lambda x, widths, value: tf.pad(x, widths, constant_values=value),
    "dense": _dense,
    "matmul": tf.matmul,
    "embed": _embed,
    "convolve": lambda x, kernel, strides, dilations: tf.nn.convolution(x, kernel, strides, dilations=dilations),
    "max_pool": lambda x, window, strides: tf.nn.max_pool2d(x, window, strides, "VALID"),
    "average_pool": lambda x, window, strides: tf.nn.avg_pool2d(x, window, strides, "VALID"),
}


def apply_graph(graph: Graph, weights: dict[str, tf.Tensor], inputs: dict[str, tf.Tensor]) -> tf.Tensor:
    """The features [N, size] of a batch of inputs."""
    values: list[tf.Tensor] = []
    for node in graph.nodes:
        if node.inputs:
            value = OPERATIONS[node.operation](*[values[index] for index in node.inputs], **node.options)
        elif node.operation == "weight":
            value = weights[node.options["name"]]
            if not node.options["trainable"]:
                value = tf.stop_gradient(value) + 0.0 * value  # a gradient of zeros, which Adam takes, and not None
        elif node.operation == "constant":
            value = tf.constant(node.options["value"], tf.float32)
        else:
            value = tf.cast(read_input(inputs, **node.options), tf.float32)
        values.append(value)
    return values[-1]
