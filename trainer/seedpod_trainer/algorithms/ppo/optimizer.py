"""Adam's descent of one network's loss. Its weights are one flat vector."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from seedpod_trainer.networks.layers import Tensors
from seedpod_trainer.networks.runtime import tf

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-5

Loss = Callable[[Tensors, Tensors], tuple[tf.Tensor, tf.Tensor]]
"""From a network's weights and a minibatch, to the loss and a vector of measures."""


class Adam(NamedTuple):
    """The flat weights, their two moments, and the number of steps taken."""

    weights: Any
    first: Any
    second: Any
    steps: Any


def compiled(function: Any) -> Any:
    return tf.function(function, jit_compile=True, autograph=False)


def minibatch(data: Tensors, rows: tf.Tensor, weight: tf.Tensor) -> Tensors:
    """The `rows` [B] of the sequences [N, L, ...] in `data`, each with its `weight` [B]. Scalars pass through."""
    scalars = {name: array for name, array in data.items() if not array.shape.rank}
    sequences = {name: array for name, array in data.items() if name not in scalars}
    batch = {name: tf.gather(array, rows) if array.shape.num_elements() else None for name, array in sequences.items()}
    batch["weight"] = batch.pop("valid") * weight[:, None]
    for name, array in batch.items():
        if array is not None and not name.endswith("State"):
            array = tf.transpose(array, [1, 0, *range(2, array.shape.rank)])
            batch[name] = array if name == "continues" else tf.reshape(array, [-1, *array.shape[2:]])
    return batch | scalars


class Descent:
    """`gradient`, `step` and `all_steps` are XLA programs."""

    def __init__(self, shapes: dict[str, tuple[int, ...]], loss: Loss, measures: int, largest_norm: float) -> None:
        self._shapes, self._loss, self._measures, self._largest_norm = shapes, loss, measures, largest_norm
        self.gradient, self.step, self.all_steps = map(compiled, (self._gradient, self._step, self._all_steps))

    def named(self, flat: tf.Tensor) -> Tensors:
        pieces = tf.split(flat, [math.prod(shape) for shape in self._shapes.values()])
        return dict(zip(self._shapes, map(tf.reshape, pieces, self._shapes.values()), strict=True))

    def _gradient(self, flat: tf.Tensor, data: Tensors, rows: tf.Tensor, weight: tf.Tensor) -> list[tf.Tensor]:
        """The flat gradient, and the measures."""
        batch = minibatch(data, rows, weight)
        with tf.GradientTape() as tape:
            tape.watch(flat)
            loss, measures = self._loss(self.named(flat), batch)
        return [tape.gradient(loss, flat), measures]

    def _step(self, adam: Adam, gradient: tf.Tensor, rate: tf.Tensor) -> Adam:
        gradient, steps = tf.clip_by_norm(gradient, self._largest_norm), adam.steps + 1
        first = _BETA1 * adam.first + (1 - _BETA1) * gradient
        second = _BETA2 * adam.second + (1 - _BETA2) * tf.square(gradient)
        size, correction = rate / (1 - _BETA1**steps), 1 / (1 - _BETA2**steps)
        return Adam(adam.weights - size * first / (tf.sqrt(second * correction) + _EPSILON), first, second, steps)

    def _all_steps(
        self, adam: Adam, data: Tensors, order: tf.Tensor, weight: tf.Tensor, rate: tf.Tensor
    ) -> tuple[Adam, tf.Tensor]:
        """A step for each row of `order` [K, B] and `weight` [K, B], and the measures [K, measures] before each."""

        def step(k: tf.Tensor, adam: Adam, log: tf.Tensor) -> tuple[tf.Tensor, Adam, tf.Tensor]:
            gradient, measures = self._gradient(adam.weights, data, order[k], weight[k])
            return k + 1, self._step(adam, gradient, rate), tf.tensor_scatter_nd_update(log, [[k]], [measures])

        steps = order.shape[0]
        _, adam, log = tf.while_loop(lambda k, *_: k < steps, step, (0, adam, tf.zeros([steps, self._measures])))
        return adam, log
