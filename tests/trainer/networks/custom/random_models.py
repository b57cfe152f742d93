"""Random Keras models. Each grows from a pool of tensors, so that branches split and join."""

import math

import keras
import numpy as np
from gymnasium import spaces
from keras import layers, ops

from seedpod_trainer.networks.custom.activations import ACTIVATIONS
from tests.trainer.networks.custom.forms import inputs_for

SPACE = spaces.Dict(
    vector=spaces.Box(-2, 2, (5,)),
    objects=spaces.Box(-2, 2, (6, 3)),
    present=spaces.MultiBinary(6),
    kinds=spaces.MultiDiscrete([3, 3, 5, 2]),
    image=spaces.Box(0, 255, (9, 8, 2), np.uint8),
)


class RandomModel:
    """`pick` goes through each list of choices in a shuffled cycle, so that a few models between them use them all."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self._cycles = {}

    def pick(self, *choices):
        cycle = self._cycles.setdefault(repr(choices), [])
        if not cycle:
            cycle.extend(self.rng.permutation(len(choices)))
        return choices[cycle.pop()]

    def build(self, steps):
        self.inputs = inputs = inputs_for(SPACE)
        pool = [
            inputs["vector"],
            inputs["objects"],
            layers.Embedding(5, 4)(inputs["kinds"]),
            layers.Rescaling(1 / 128, self.pick(-1, 0, [-1, 0.5]))(inputs["image"]),
        ]
        unused = [*pool, inputs["present"]]
        for _ in range(steps):
            grow, ranks = self.pick(*GROWERS)
            x = self.any_of(pool, ranks)
            y = grow(self, x, pool)
            pool.append(y)
            unused = [each for each in unused if each is not x] + [y]
        model = keras.Model(inputs, layers.Concatenate()([layers.Flatten()(each) for each in unused]))
        for weight in model.weights:  # biases and scales start at 0 and 1, which would hide mistakes
            values = self.rng.normal(0, 1 / math.sqrt(math.prod(weight.shape[:-1]) + 2), weight.shape)
            weight.assign(0.5 + abs(values) if weight.name == "moving_variance" else values)
        return model

    def any_of(self, pool, ranks):
        fitting = [each for each in pool if len(each.shape) in ranks]
        return fitting[self.rng.integers(len(fitting))]

    def size(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def axis(self, x):
        return self.size(1, len(x.shape) - 1) - self.pick(0, len(x.shape))

    def activation(self):
        return self.pick(*ACTIVATIONS)

    def dense(self, x, pool):
        return layers.Dense(self.size(2, 5), self.activation(), use_bias=self.pick(True, True, False))(x)

    def convolution(self, x, pool):
        sides = x.shape[1:-1]
        padding = self.pick("valid", "same", "causal") if len(sides) == 1 else self.pick("same", "valid")
        spacing = {self.pick("strides", "dilation_rate"): [self.size(1, 3) for _ in sides]}
        dilations = spacing.get("dilation_rate", [1, 1])
        kernel = [self.size(1, min(4, (side - 1) // each + 1)) for side, each in zip(sides, dilations, strict=False)]
        kind = layers.Conv1D if len(sides) == 1 else layers.Conv2D
        return kind(self.size(2, 4), kernel, padding=padding, activation=self.activation(), **spacing)(x)

    def pool(self, x, pool):
        sides = x.shape[1:-1]
        name = self.pick(*(f"{kind}Pooling{len(sides)}D" for kind in ("Max", "Average")))
        window = [self.size(min(2, side), min(3, side)) for side in sides]
        padding = self.pick(f"{name} same", f"{name} valid").split()[1]
        return getattr(layers, name)(window, [self.size(1, 2) for _ in sides], padding)(x)

    def global_pool(self, x, pool):
        name = self.pick(*(f"Global{kind}Pooling{len(x.shape) - 2}D" for kind in ("Max", "Average")))
        return getattr(layers, name)(keepdims=self.pick(False, True))(x)

    def padding(self, x, pool):
        return (layers.ZeroPadding1D((1, 2)) if len(x.shape) == 3 else layers.ZeroPadding2D(((0, 1), (2, 1))))(x)

    def normalization(self, x, pool):
        options = {"epsilon": self.pick(1e-2, 0.1), "center": self.rng.random() < 0.7, "scale": self.rng.random() < 0.7}
        kind = self.pick("last", "any", "all", "batch")
        if kind == "batch":
            return layers.BatchNormalization(self.axis(x), trainable=False, **options)(x)
        axis = {"last": -1, "any": self.axis(x), "all": list(range(1, len(x.shape)))}[kind]
        return layers.LayerNormalization(axis, **options)(x)

    def attention(self, x, pool):
        layer = layers.MultiHeadAttention(
            self.size(1, 3),
            self.size(2, 4),
            value_dim=self.pick(None, 3),
            use_bias=self.rng.random() < 0.7,
            output_shape=self.pick(None, 5, (2, 3)),
        )
        kind = self.pick("self", "cross", "causal", "masked", "masked and causal")
        if kind == "cross":
            value = self.any_of(pool, [3])
            return layer(x, value, key=layers.Dense(2)(value))
        if kind.startswith("masked"):
            mask = self.inputs["present"][:, None]
            return layer(x, self.inputs["objects"], attention_mask=mask, use_causal_mask="causal" in kind)
        return layer(x, x, use_causal_mask=kind == "causal")

    def merge(self, x, pool):
        name = self.pick("Add", "Multiply", "Subtract", "Average", "Maximum", "Minimum")
        other = layers.Dense(x.shape[-1])(self.any_of(pool, [2]))  # it broadcasts, if `x` has more axes
        third = [] if name == "Subtract" else [layers.Dense(x.shape[-1])(x)]
        return getattr(layers, name)()([x, other, *third])

    def concatenate(self, x, pool):
        return layers.Concatenate(self.axis(x))([x, layers.Activation(self.activation())(ops.tanh(x))])

    def rearrange(self, x, pool):
        kind = self.pick("flatten", "reshape", "permute", "repeat")
        if kind == "permute":
            return layers.Permute(tuple(map(int, self.rng.permutation(len(x.shape) - 1) + 1)))(x)
        if kind == "reshape":
            return layers.Reshape((x.shape[-1], -1))(x)
        flat = layers.Flatten()(x)
        return layers.RepeatVector(2)(flat) if kind == "repeat" else flat

    def elementwise(self, x, pool):
        choices = [
            lambda: layers.ReLU(max_value=0.5, negative_slope=0.1),
            lambda: layers.LeakyReLU(0.3),
            lambda: layers.ELU(0.7),
            lambda: layers.Softmax(self.axis(x)),
            lambda: layers.Dense(3, layers.LeakyReLU(0.4)),
            lambda: keras.Sequential([layers.Identity(), layers.Dropout(0), layers.ReLU()]),
        ]
        return choices[self.pick(*range(len(choices)))]()(x)

    def shared(self, x, pool):
        layer = layers.Dense(x.shape[-1], self.activation())
        return layer(keras.activations.relu(layer(x), 0.1, 1.0)) + x

    def nested(self, x, pool):
        first, second = keras.Input(x.shape[1:], name="b"), keras.Input(x.shape[1:], name="a")
        innermost = keras.Sequential([layers.Dense(x.shape[-1], self.activation())])
        inner = keras.Model({"b": first, "a": second}, [innermost(first) - second, ops.sigmoid(second)])
        one, two = inner({"a": x, "b": ops.relu(x)})
        return layers.Add()(inner({"a": ops.tanh(one), "b": two}))

    def arithmetic(self, x, pool):
        axis = self.axis(x)
        x = (1 - x * np.linspace(1, 2, x.shape[-1], dtype="float32")) / 2 + ops.mean(-x, axis, keepdims=True)
        x = ops.maximum(ops.gelu(x, self.pick(True, False)), ops.minimum(ops.silu(x), 0.3))
        x = ops.concatenate([ops.softmax(x, axis), ops.divide(ops.cast(x, "float32"), 3)], -1)
        x = ops.squeeze(ops.expand_dims(x, 1), 1)[..., 1::2][:, :, None]
        return ops.sum(x, 2) + ops.max(x, 2) + x[:, :, -1]


_ANY, _SPATIAL = (2, 3, 4), (3, 4)
GROWERS = [
    *[(RandomModel.convolution, [rank]) for rank in _SPATIAL],
    *[(RandomModel.pool, [rank]) for rank in _SPATIAL],
    *[(RandomModel.global_pool, [rank]) for rank in _SPATIAL],
    (RandomModel.padding, _SPATIAL),
    (RandomModel.attention, [3]),
    (RandomModel.dense, _ANY),
    (RandomModel.normalization, _ANY),
    (RandomModel.merge, _ANY),
    (RandomModel.concatenate, _ANY),
    (RandomModel.rearrange, _ANY),
    (RandomModel.elementwise, _ANY),
    (RandomModel.shared, _ANY),
    (RandomModel.nested, _ANY),
    (RandomModel.arithmetic, _ANY),
]
