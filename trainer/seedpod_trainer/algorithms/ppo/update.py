"""All the gradient steps of one update: both networks' side by side, or one step at a time between pods."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from seedpod_core.policy.observations import Arrays
from seedpod_core.spec.train import PpoSpec
from seedpod_trainer.algorithms.ppo.losses import POLICY_MEASURES, VALUE_MEASURES, Objective
from seedpod_trainer.algorithms.ppo.optimizer import Adam, Descent, compiled, minibatch
from seedpod_trainer.algorithms.ppo.parameters import Parameters
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.networks.layers import Tensors
from seedpod_trainer.networks.runtime import tf


class Update:
    """`data` holds sequences [N, L, ...]. Row k of `order` [K, B] and `weight` [K, B] gives minibatch k.

    The policy and the value network descend apart, each clipped by itself, so their losses need no weights. And two
    small programs on a core each take less time than one program that is spread over both.
    """

    def __init__(self, objective: Objective, device: str) -> None:
        self._objective, self._device = objective, device
        self.parameters = Parameters(objective.design, objective.value)
        (policy, value), norm = self.parameters.shapes, objective.spec.max_gradient_norm
        self._descents = (
            Descent(policy, objective.policy_loss, len(POLICY_MEASURES), norm),
            Descent(value, objective.value_loss, len(VALUE_MEASURES), norm),
        )
        self._policy_size = sum(self.parameters.sizes[0])
        self._side_by_side = tf.function(self._own_steps, autograph=False)
        self._divergence_of = compiled(self._divergence)

    def _divergence(self, policy: tf.Tensor, data: Tensors, rows: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
        batch = minibatch(data, rows, weight)
        divergences = self._objective.compare(self._descents[0].named(policy), batch).divergence
        return tf.reduce_sum(batch["weight"] * divergences)

    def _own_steps(self, adams: list[Adam], *inputs: Any) -> tuple[tuple[Adam, ...], tf.Tensor]:
        ends = [descent.all_steps(adam, *inputs) for descent, adam in zip(self._descents, adams, strict=True)]
        new, logs = zip(*ends, strict=True)
        return new, tf.concat(logs, 1)

    def _shared_steps(
        self, group: Group, adams: list[Adam], data: Tensors, order: tf.Tensor, weight: tf.Tensor, rate: tf.Tensor
    ) -> tuple[list[Adam], Any]:
        log, (policy, value) = [], self._descents
        for chosen in zip(order, weight, strict=True):
            known = data
            if self._objective.spec.objective == "kl":
                divergence = self._divergence_of(adams[0].weights, data, *chosen)
                known = data | {"meanKl": tf.constant(group.sum(divergence.numpy()))}
            own = policy.gradient(adams[0].weights, known, *chosen) + value.gradient(adams[1].weights, known, *chosen)
            sums = np.split(group.sum(np.concatenate(own)), np.cumsum([len(piece) for piece in own[:-1]]))
            adams = [policy.step(adams[0], sums[0], rate), value.step(adams[1], sums[2], rate)]
            log.append(np.concatenate(sums[1::2]))
        return adams, log

    def run(
        self, group: Group, adam: Adam, data: Arrays, order: np.ndarray, weight: np.ndarray, rate: float, penalty: float
    ) -> tuple[Adam, np.ndarray]:
        """The new weights and moments of both networks, and the MEASURES [K, measures] from before each step."""
        halves = slice(self._policy_size), slice(self._policy_size, None)
        adams = [Adam(adam.weights[half], adam.first[half], adam.second[half], adam.steps) for half in halves]
        with tf.device(self._device):
            inputs = (adams, data | {"klPenalty": float(penalty)}, order, weight, float(rate))
            inputs = tf.nest.map_structure(tf.constant, inputs)
            adams, log = self._side_by_side(*inputs) if group.size == 1 else self._shared_steps(group, *inputs)
        weights, first, second, steps = zip(*adams, strict=True)
        return Adam(np.concatenate(weights), np.concatenate(first), np.concatenate(second), steps[0]), np.asarray(log)

    def divergence(self, group: Group, flat: np.ndarray, data: Arrays, order: np.ndarray, weight: np.ndarray) -> float:
        """The mean KL from the policy that acted to the one in `flat`, over these minibatches on all pods."""
        with tf.device(self._device):
            policy, data = tf.nest.map_structure(tf.constant, (flat[: self._policy_size], data))
            own = [self._divergence_of(policy, data, *chosen) for chosen in zip(order, weight, strict=True)]
        return float(group.sum(np.asarray(np.mean(own))))


_kept = lru_cache(maxsize=4)(Update)


def update_for(objective: Objective, device: str) -> Update:
    """Compiling takes seconds, so runs in one process share it unless they differ in what is compiled in."""
    names = ["learning_rate", "schedule", "noise_decay"]
    names += ["discount", "horizon_growth", "gae_lambda", "reward_limit", "reward_offset"]
    outside = {name: getattr(PpoSpec(), name) for name in names}
    return _kept(replace(objective, spec=PpoSpec(**dict(objective.spec) | outside)), device)
