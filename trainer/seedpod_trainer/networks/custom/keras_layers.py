"""The Keras layers that a graph can reproduce, and how.

A converter takes the builder, the layer, and the arguments of the layer's call. An option or an argument that a
converter does not name is refused unless it has its default, so one that Keras adds later is never ignored.
"""

import inspect
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import keras
import numpy as np

from seedpod_trainer.networks.custom import activations, windows
from seedpod_trainer.networks.custom.attention import attend
from seedpod_trainer.networks.custom.builder import GraphBuilder, UnsupportedError, Value

_COMMON_OPTIONS = ("name", "trainable", "dtype", "seed")


class _Converter(NamedTuple):
    convert: Callable[..., Value]
    options: str = ""
    """The keys of the layer's config that it reproduces, apart from initialisers."""


def convert_layer(graph: GraphBuilder, layer: Any, *arguments: Any, **keywords: Any) -> Value:
    """Add one call of a layer that is not a model."""
    converter = _CONVERTERS.get(type(layer))
    if converter is None:
        raise UnsupportedError(_why_unknown(layer))
    _check_options(layer, converter.options.split())
    call = inspect.signature(layer.call).bind(*arguments, **keywords).arguments
    first, *others = call
    accepted = inspect.signature(converter.convert).parameters
    for name in others:
        is_given = any(each is not None and each is not False for each in keras.tree.flatten(call[name]))
        if is_given and name not in accepted and name != "training":  # no layer here is different in training
            raise UnsupportedError(f"seedpod does not reproduce the argument {name} of its call.")
    return converter.convert(graph, layer, call[first], **{name: call[name] for name in others if name in accepted})


def _why_unknown(layer: Any) -> str:
    if type(layer).__module__.startswith("keras.") and not isinstance(layer, keras.layers.Lambda):
        if isinstance(layer, keras.layers.RNN):
            return "recurrent layers are not supported. For memory across steps, set network.memory."
        known = ", ".join(sorted(kind.__name__ for kind in _CONVERTERS))
        return f"seedpod cannot run this kind of layer without TensorFlow. It can run {known}."
    return "it runs your own Python, which a stored policy cannot hold. Build it from Keras's layers in a function."


def _check_options(layer: Any, reproduced: list[str]) -> None:
    if layer.dtype_policy.name != "float32":
        raise UnsupportedError(f"its dtype is {layer.dtype_policy.name}, and the networks compute in float32.")
    if layer.activity_regularizer is not None:
        raise UnsupportedError("training would not apply its activity_regularizer.")
    if hasattr(layer, "activation"):
        _activation_of(layer)  # get_config fails on some that are not Keras's own
    defaults = {name: each.default for name, each in inspect.signature(type(layer)).parameters.items()}
    defaults["data_format"] = "channels_last"
    for option, value in layer.get_config().items():
        is_reproduced = option in reproduced or option in _COMMON_OPTIONS or option.endswith("_initializer")
        is_default = value == defaults[option] if option in defaults else not value
        if not is_reproduced and not is_default:
            shown = value["class_name"] if isinstance(value, dict) and "class_name" in value else repr(value)
            raise UnsupportedError(f"seedpod does not reproduce {option}={shown}. Leave it at its default.")


def _activation_of(layer: Any) -> Callable[[GraphBuilder, Value], Value]:
    function = layer.activation
    if isinstance(function, keras.layers.Layer):
        return lambda graph, x: convert_layer(graph, function, x)
    for name, convert in activations.ACTIVATIONS.items():
        if function is getattr(keras.activations, name):
            return convert
    raise UnsupportedError(
        f"its activation {getattr(function, '__name__', function)} is not one that seedpod can run. "
        f"Give one of these by its name: {', '.join(activations.ACTIVATIONS)}."
    )


def _bias_and_activation(graph: GraphBuilder, layer: Any, x: Value) -> Value:
    if layer.use_bias:
        x = graph("add", x, graph.weight(layer.bias))
    return _activation_of(layer)(graph, x)


def _dense(graph: GraphBuilder, layer: Any, x: Value) -> Value:
    return _bias_and_activation(graph, layer, graph("dense", x, graph.weight(layer.kernel)))


def _convolution(graph: GraphBuilder, layer: Any, x: Value) -> Value:
    return _bias_and_activation(graph, layer, windows.convolve(graph, layer, x))


def _global_pool(operation: str, graph: GraphBuilder, layer: Any, x: Value) -> Value:
    return graph.reduce(operation, x, list(range(1, x.rank - 1)), layer.keepdims)


def _layer_normalization(graph: GraphBuilder, layer: Any, x: Value) -> Value:
    axes = x.axes(layer.axis)
    centred = graph("subtract", x, graph("mean", x, axes=axes))
    variance = graph("mean", graph("multiply", centred, centred), axes=axes)
    return _standardize(graph, layer, centred, variance, axes)


def _batch_normalization(graph: GraphBuilder, layer: Any, x: Value) -> Value:
    if layer.trainable:
        raise UnsupportedError(
            "its statistics would differ between acting and learning. Use LayerNormalization, "
            "or freeze a pretrained one with trainable=False."
        )
    axes = x.axes(layer.axis)
    mean, variance = (graph.weight(each, _along(x, axes)) for each in (layer.moving_mean, layer.moving_variance))
    return _standardize(graph, layer, graph("subtract", x, mean), variance, axes)


def _standardize(graph: GraphBuilder, layer: Any, centred: Value, variance: Value, axes: list[int]) -> Value:
    y = graph("divide", centred, graph("sqrt", graph("add", variance, layer.epsilon)))
    if layer.scale:
        y = graph("multiply", y, graph.weight(layer.gamma, _along(y, axes)))
    if layer.center:
        y = graph("add", y, graph.weight(layer.beta, _along(y, axes)))
    return y


def _along(x: Value, axes: list[int]) -> list[int]:
    """The shape in which a weight for `axes` broadcasts against `x`."""
    return [size if axis in axes else 1 for axis, size in enumerate(x.shape, 1)][axes[0] - 1 :]


def _embedding(graph: GraphBuilder, layer: Any, x: Value) -> Value:
    if not x.is_exact:
        raise UnsupportedError(
            "its indices must be whole numbers from the observation: a Discrete, a MultiDiscrete or an integer Box."
        )
    if x.probe.min() < 0 or x.probe.max() >= layer.input_dim:
        raise UnsupportedError(
            f"its input_dim is {layer.input_dim}, but the space allows indices from {x.probe.min():.0f} to "
            f"{x.probe.max():.0f}."
        )
    return graph("embed", x, graph.weight(layer.embeddings))


def _merge(operation: str, graph: GraphBuilder, layer: Any, values: list[Value]) -> Value:
    rank = max(value.rank for value in values)
    aligned = [graph.reshape(value, [1] * (rank - value.rank) + value.shape) for value in values]
    return reduce(partial(graph, operation), aligned)


def _average(graph: GraphBuilder, layer: Any, values: list[Value]) -> Value:
    return graph("divide", _merge("add", graph, layer, values), len(values))


def _concatenate(graph: GraphBuilder, layer: Any, values: list[Value]) -> Value:
    return graph("concatenate", *values, axis=values[0].axes(layer.axis)[0])


def _rescaling(graph: GraphBuilder, layer: Any, x: Value) -> Value:
    y = graph("multiply", x, layer.scale)
    return graph("add", y, layer.offset) if np.any(layer.offset) else y


def _repeat(graph: GraphBuilder, layer: Any, x: Value) -> Value:
    return graph("multiply", graph.reshape(x, [1, -1]), np.ones((layer.n, 1)))


def _dropout(graph: GraphBuilder, layer: Any, x: Value) -> Value:
    if layer.rate:
        raise UnsupportedError(
            "the policy that learns would not be the one that acted. Remove it, or set its rate to 0."
        )
    return x


_layers = keras.layers
_CONVOLUTION = _Converter(_convolution, "filters kernel_size strides padding dilation_rate activation use_bias")
_MAX_POOL = _Converter(partial(windows.pool, "max_pool"), "pool_size strides padding")
_AVERAGE_POOL = _Converter(partial(windows.pool, "average_pool"), "pool_size strides padding")
_GLOBAL_MAX_POOL = _Converter(partial(_global_pool, "max"), "keepdims")
_GLOBAL_AVERAGE_POOL = _Converter(partial(_global_pool, "mean"), "keepdims")
_ZERO_PADDING = _Converter(lambda graph, layer, x: windows.pad(graph, x, layer.padding), "padding")
_CONVERTERS = {
    _layers.Dense: _Converter(_dense, "units activation use_bias"),
    _layers.Conv1D: _CONVOLUTION,
    _layers.Conv2D: _CONVOLUTION,
    _layers.MaxPooling1D: _MAX_POOL,
    _layers.MaxPooling2D: _MAX_POOL,
    _layers.AveragePooling1D: _AVERAGE_POOL,
    _layers.AveragePooling2D: _AVERAGE_POOL,
    _layers.GlobalMaxPooling1D: _GLOBAL_MAX_POOL,
    _layers.GlobalMaxPooling2D: _GLOBAL_MAX_POOL,
    _layers.GlobalAveragePooling1D: _GLOBAL_AVERAGE_POOL,
    _layers.GlobalAveragePooling2D: _GLOBAL_AVERAGE_POOL,
    _layers.ZeroPadding1D: _ZERO_PADDING,
    _layers.ZeroPadding2D: _ZERO_PADDING,
    _layers.LayerNormalization: _Converter(_layer_normalization, "axis epsilon center scale"),
    _layers.BatchNormalization: _Converter(
        _batch_normalization, "axis epsilon center scale momentum renorm_clipping renorm_momentum"
    ),
    _layers.Embedding: _Converter(_embedding, "input_dim output_dim"),
    _layers.MultiHeadAttention: _Converter(attend, "num_heads key_dim value_dim use_bias output_shape attention_axes"),
    _layers.Add: _Converter(partial(_merge, "add")),
    _layers.Subtract: _Converter(partial(_merge, "subtract")),
    _layers.Multiply: _Converter(partial(_merge, "multiply")),
    _layers.Maximum: _Converter(partial(_merge, "maximum")),
    _layers.Minimum: _Converter(partial(_merge, "minimum")),
    _layers.Average: _Converter(_average),
    _layers.Concatenate: _Converter(_concatenate, "axis"),
    _layers.Flatten: _Converter(lambda graph, layer, x: graph.reshape(x, [-1])),
    _layers.Reshape: _Converter(lambda graph, layer, x: graph.reshape(x, layer.target_shape), "target_shape"),
    _layers.Permute: _Converter(lambda graph, layer, x: graph("transpose", x, axes=[0, *layer.dims]), "dims"),
    _layers.RepeatVector: _Converter(_repeat, "n"),
    _layers.Rescaling: _Converter(_rescaling, "scale offset"),
    _layers.Identity: _Converter(lambda graph, layer, x: x),
    _layers.Dropout: _Converter(_dropout, "rate noise_shape"),
    _layers.Activation: _Converter(lambda graph, layer, x: _activation_of(layer)(graph, x), "activation"),
    _layers.ReLU: _Converter(activations.relu_with_options, "max_value negative_slope"),
    _layers.LeakyReLU: _Converter(
        lambda graph, layer, x: activations.leaky_relu(graph, x, layer.negative_slope), "negative_slope"
    ),
    _layers.ELU: _Converter(lambda graph, layer, x: activations.elu(graph, x, layer.alpha), "alpha"),
    _layers.Softmax: _Converter(lambda graph, layer, x: activations.softmax(graph, x, layer.axis), "axis"),
}
