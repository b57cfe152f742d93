"""Gradient steps on one network's loss. The network's weights are one flat vector."""

from collections.abc import Callable

from seedpod_trainer.algorithms.ppo.minibatches import Minibatches
from seedpod_trainer.networks.adam import adam_step
from seedpod_trainer.networks.flat import AdamState, Shapes
from seedpod_trainer.networks.layers import Tensors, unflatten
from seedpod_trainer.networks.loops import repeat
from seedpod_trainer.networks.runtime import compile_function, tf

Loss = Callable[[Tensors, Tensors], tuple[tf.Tensor, Tensors]]
"""From a network's weights and a minibatch, to the loss and the metrics to log."""

_MEMORIES = ("policyState", "valueState")


def gather_minibatch(data: Tensors, rows: tf.Tensor, weight: tf.Tensor) -> Tensors:
    """The sequences `rows` [B] of `data`, in the shapes that `Losses` describes. Scalars pass through."""
    batch = {}
    for name, array in data.items():
        if array.shape.rank == 0:
            batch[name] = array
        elif array.shape.num_elements() == 0:  # the memory of a feed-forward network, or the mask of Box actions
            batch[name] = None
        elif name in _MEMORIES:
            batch[name] = tf.gather(array, rows)
        elif name == "continues":
            batch[name] = _time_first(tf.gather(array, rows))
        elif name == "valid":
            batch["weight"] = _as_samples(tf.gather(array, rows) * weight[:, None])
        else:
            batch[name] = _as_samples(tf.gather(array, rows))
    return batch


def _time_first(sequences: tf.Tensor) -> tf.Tensor:
    """[B, L, ...] as [L, B, ...]."""
    return tf.transpose(sequences, [1, 0, *range(2, sequences.shape.rank)])


def _as_samples(sequences: tf.Tensor) -> tf.Tensor:
    """[B, L, ...] as [L x B, ...]."""
    return tf.reshape(_time_first(sequences), [-1, *sequences.shape[2:]])


class NetworkOptimizer:
    """A single process calls `all_steps`. Several pods call `gradient`, add up their results, and call `step`."""

    def __init__(self, shapes: Shapes, loss: Loss, use_xla: bool) -> None:
        self._shapes = shapes
        self._loss = loss
        self.gradient = compile_function(self._gradient, use_xla)
        self.step = compile_function(self._step, use_xla)
        self.all_steps = compile_function(self._all_steps, use_xla)

    def _gradient(
        self, weights: tf.Tensor, data: Tensors, rows: tf.Tensor, weight: tf.Tensor
    ) -> tuple[tf.Tensor, Tensors]:
        """The flat gradient on this pod's part of one minibatch, and the loss's metrics."""
        batch = gather_minibatch(data, rows, weight)
        with tf.GradientTape() as tape:
            tape.watch(weights)
            loss, metrics = self._loss(unflatten(weights, self._shapes), batch)
        return tape.gradient(loss, weights), metrics

    def _step(
        self, adam: AdamState, gradient: tf.Tensor, learning_rate: tf.Tensor, max_norm: tf.Tensor
    ) -> tuple[AdamState, Tensors]:
        """One step along the gradient of all pods together, and any metrics of that gradient."""
        clipped = tf.clip_by_norm(gradient, max_norm)
        return adam_step(adam, clipped, learning_rate), {}

    def _all_steps(
        self, adam: AdamState, data: Tensors, minibatches: Minibatches, learning_rate: tf.Tensor
    ) -> tuple[AdamState, Tensors]:
        """One step for each of the K minibatches, and each metric's value [K] at each step."""

        def one_step(index: tf.Tensor, adam: AdamState) -> tuple[AdamState, Tensors]:
            rows, weight = minibatches.rows[index], minibatches.weight[index]
            gradient, loss_metrics = self._gradient(adam.weights, data, rows, weight)
            adam, gradient_metrics = self._step(adam, gradient, learning_rate, data["maxGradientNorm"])
            return adam, loss_metrics | gradient_metrics

        return repeat(one_step, adam, minibatches.rows.shape[0])
