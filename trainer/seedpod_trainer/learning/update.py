"""All the gradient steps of one update: as one XLA program, or one step at a time between pods."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from seedpod_core.policy.observations import Arrays
from seedpod_core.spec.train import PpoSpec
from seedpod_trainer.group import Group
from seedpod_trainer.learning.layers import Tensors
from seedpod_trainer.learning.objective import MEASURES, Objective
from seedpod_trainer.learning.parameters import Parameters
from seedpod_trainer.learning.runtime import tf

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-5


class Adam(NamedTuple):
    """The flat weights, their two moments, and the number of steps taken."""

    weights: Any
    first: Any
    second: Any
    steps: Any


def _compiled(function: Any) -> Any:
    return tf.function(function, jit_compile=True, autograph=False)


class Update:
    """`data` holds sequences [N, L, ...]. Row k of `order` [K, B] and `weight` [K, B] gives minibatch k."""

    def __init__(self, objective: Objective, device: str) -> None:
        self._objective, self._device = objective, device
        self.parameters = Parameters(objective.design, objective.value)
        self._whole, self._apply = _compiled(self._all_steps), _compiled(self._adam_step)
        self._gradient_of, self._divergence_of = _compiled(self._gradient), _compiled(self._divergence)

    def _networks(self, flat: tf.Tensor) -> list[Tensors]:
        sizes, shapes = self.parameters.sizes, self.parameters.shapes
        pieces = iter(tf.split(flat, sizes[0] + sizes[1]))
        return [{name: tf.reshape(next(pieces), shape) for name, shape in own.items()} for own in shapes]

    @staticmethod
    def _minibatch(data: Tensors, rows: tf.Tensor, weight: tf.Tensor) -> Tensors:
        batch = {name: tf.gather(array, rows) if array.shape.num_elements() else None for name, array in data.items()}
        batch["weight"] = batch.pop("valid") * weight[:, None]
        for name, array in batch.items():
            if array is not None and not name.endswith("State"):
                array = tf.transpose(array, [1, 0, *range(2, array.shape.rank)])
                batch[name] = array if name == "continues" else tf.reshape(array, [-1, *array.shape[2:]])
        return batch

    def _divergence(self, flat: tf.Tensor, data: Tensors, rows: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
        batch = self._minibatch(data, rows, weight)
        return tf.reduce_sum(batch["weight"] * self._objective.compare(self._networks(flat)[0], batch).divergence)

    def _gradient(
        self, flat: tf.Tensor, data: Tensors, rows: tf.Tensor, weight: tf.Tensor, penalty: tf.Tensor, divergence: Any
    ) -> tf.Tensor:
        """The flat gradient, followed by the MEASURES."""
        batch = self._minibatch(data, rows, weight)
        with tf.GradientTape() as tape:
            tape.watch(flat)
            policy, value = self._networks(flat)
            loss, measures = self._objective.loss(policy, value, batch, penalty, divergence)
        return tf.concat([tape.gradient(loss, flat), measures], 0)

    def _adam_step(self, adam: Adam, measured: tf.Tensor, rate: tf.Tensor) -> Adam:
        """Each network is clipped by itself, so the two losses need no weights."""
        *gradients, _ = tf.split(measured, [*map(sum, self.parameters.sizes), len(MEASURES)])
        gradient = tf.concat([tf.clip_by_norm(one, self._objective.spec.max_gradient_norm) for one in gradients], 0)
        steps = adam.steps + 1
        first = _BETA1 * adam.first + (1 - _BETA1) * gradient
        second = _BETA2 * adam.second + (1 - _BETA2) * tf.square(gradient)
        size, correction = rate / (1 - _BETA1**steps), 1 / (1 - _BETA2**steps)
        return Adam(adam.weights - size * first / (tf.sqrt(second * correction) + _EPSILON), first, second, steps)

    def _all_steps(
        self, adam: Adam, data: Tensors, order: tf.Tensor, weight: tf.Tensor, rate: tf.Tensor, penalty: tf.Tensor
    ) -> tuple[Adam, tf.Tensor]:
        def step(k: tf.Tensor, adam: Adam, log: tf.Tensor) -> tuple[tf.Tensor, Adam, tf.Tensor]:
            measured = self._gradient(adam.weights, data, order[k], weight[k], penalty, None)
            log = tf.tensor_scatter_nd_update(log, [[k]], [measured[-len(MEASURES) :]])
            return k + 1, self._adam_step(adam, measured, rate), log

        steps = order.shape[0]
        _, adam, log = tf.while_loop(lambda k, *_: k < steps, step, (0, adam, tf.zeros([steps, len(MEASURES)])))
        return adam, log

    def _shared_steps(
        self,
        group: Group,
        adam: Adam,
        data: Tensors,
        order: tf.Tensor,
        weight: tf.Tensor,
        rate: tf.Tensor,
        penalty: tf.Tensor,
    ) -> tuple[Adam, Any]:
        log = []
        for rows, weights in zip(order, weight, strict=True):
            divergence = None
            if self._objective.spec.objective == "kl":
                own = self._divergence_of(adam.weights, data, rows, weights)
                divergence = tf.constant(group.sum(own.numpy()))
            own = self._gradient_of(adam.weights, data, rows, weights, penalty, divergence)
            measured = group.sum(own.numpy())
            adam = self._apply(adam, tf.constant(measured), rate)
            log.append(measured[-len(MEASURES) :])
        return adam, log

    def run(
        self, group: Group, adam: Adam, data: Arrays, order: np.ndarray, weight: np.ndarray, rate: float, penalty: float
    ) -> tuple[Adam, np.ndarray]:
        """The new weights and moments, and the MEASURES [K, measures] from before each step."""
        with tf.device(self._device):
            inputs = tf.nest.map_structure(tf.constant, (adam, data, order, weight, float(rate), float(penalty)))
            adam, log = self._whole(*inputs) if group.size == 1 else self._shared_steps(group, *inputs)
        return Adam(*map(np.asarray, adam)), np.asarray(log)

    def divergence(self, group: Group, flat: np.ndarray, data: Arrays, order: np.ndarray, weight: np.ndarray) -> float:
        """The mean KL from the policy that acted to `flat`, over these minibatches on all pods."""
        with tf.device(self._device):
            flat, data = tf.nest.map_structure(tf.constant, (flat, data))
            own = [self._divergence_of(flat, data, *minibatch) for minibatch in zip(order, weight, strict=True)]
        return float(group.sum(np.asarray(np.mean(own))))


_kept = lru_cache(maxsize=4)(Update)


def update_for(objective: Objective, device: str) -> Update:
    """Compiling takes seconds, so runs in one process share it unless they differ in what is compiled in."""
    names = ("learning_rate", "schedule", "discount", "gae_lambda", "noise_decay", "reward_limit")
    outside = {name: getattr(PpoSpec(), name) for name in names}
    return _kept(replace(objective, spec=PpoSpec(**dict(objective.spec) | outside)), device)
