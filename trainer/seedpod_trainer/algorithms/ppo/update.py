"""All the gradient steps of one update, for the policy and the value network."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from seedpod_core.policy.observations import Arrays
from seedpod_core.spec.algorithms import PpoSpec
from seedpod_trainer.algorithms.ppo.losses import Losses
from seedpod_trainer.algorithms.ppo.minibatches import Minibatches
from seedpod_trainer.algorithms.ppo.optimizer import NetworkOptimizer, gather_minibatch
from seedpod_trainer.algorithms.ppo.parameters import FlatParameters
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.networks.flat import AdamState
from seedpod_trainer.networks.layers import Tensors, unflatten
from seedpod_trainer.networks.runtime import as_tensors, compile_with_xla, tf

# These settings are applied outside the compiled update. A loss that reads one of them would get its default.
_NOT_COMPILED_IN = (
    "learning_rate",
    "schedule",
    "noise_decay",
    "discount",
    "horizon_growth",
    "gae_lambda",
    "reward_limit",
    "reward_offset",
)

_Result = tuple[AdamState, AdamState, tf.Tensor]
"""The policy's state, the value network's, and the metrics [K, metrics] of both."""


class CompiledUpdate:
    """The two networks are optimised apart, each with its own gradient clipping, so the value loss needs no weight.

    That is faster too: two small programs on a core each take less time than one that is spread over both.
    """

    def __init__(self, losses: Losses, device: str) -> None:
        self._losses = losses
        self._device = device
        self.parameters = FlatParameters(losses.design, losses.value_network)
        max_norm = losses.spec.max_gradient_norm
        self._policy = NetworkOptimizer(self.parameters.policy_shapes, losses.policy_loss, max_norm)
        self._value = NetworkOptimizer(self.parameters.value_shapes, losses.value_loss, max_norm)
        # Not one XLA program: a plain graph runs the two programs inside it side by side.
        self._steps_alone = tf.function(self._both_networks, autograph=False)
        self._minibatch_kl = compile_with_xla(self._weighted_kl)

    def run(
        self,
        group: Group,
        adam: AdamState,
        sequences: Arrays,
        minibatches: Minibatches,
        learning_rate: float,
        kl_penalty: float,
    ) -> tuple[AdamState, Arrays]:
        """The new state of both networks, and each metric's value [K] before each of the K steps."""
        policy, value = adam.split(self.parameters.policy_size)
        data = sequences | {"klPenalty": float(kl_penalty)}
        with tf.device(self._device):
            inputs = as_tensors((policy, value, data, minibatches, float(learning_rate)))
            if group.size == 1:
                policy, value, history = self._steps_alone(*inputs)
            else:
                policy, value, history = self._steps_with_group(group, *inputs)
        names = self._policy.metric_names + self._value.metric_names
        return AdamState.join(policy, value), dict(zip(names, np.asarray(history).T, strict=True))

    def mean_kl(self, group: Group, weights: np.ndarray, sequences: Arrays, minibatches: Minibatches) -> float:
        """The mean KL from the policy that acted to the one in `weights`, over these minibatches on all pods."""
        with tf.device(self._device):
            policy_weights, data = as_tensors((weights[: self.parameters.policy_size], sequences))
            divergences = [
                self._minibatch_kl(policy_weights, data, rows, weight)
                for rows, weight in zip(minibatches.rows, minibatches.weight, strict=True)
            ]
        return float(group.sum(np.asarray(np.mean(divergences))))

    def _weighted_kl(self, policy_weights: tf.Tensor, data: Tensors, rows: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
        batch = gather_minibatch(data, rows, weight)
        terms = self._losses.policy_terms(unflatten(policy_weights, self.parameters.policy_shapes), batch)
        return tf.reduce_sum(batch["weight"] * terms.kl)

    def _both_networks(
        self, policy: AdamState, value: AdamState, data: Tensors, minibatches: Minibatches, learning_rate: tf.Tensor
    ) -> _Result:
        policy, policy_history = self._policy.all_steps(policy, data, minibatches, learning_rate)
        value, value_history = self._value.all_steps(value, data, minibatches, learning_rate)
        return policy, value, tf.concat([policy_history, value_history], 1)

    def _steps_with_group(
        self,
        group: Group,
        policy: AdamState,
        value: AdamState,
        data: Tensors,
        minibatches: Minibatches,
        learning_rate: tf.Tensor,
    ) -> _Result:
        """One step at a time, with the gradients added up over the pods in between."""
        history = []
        for rows, weight in zip(minibatches.rows, minibatches.weight, strict=True):
            step_data = data
            if self._losses.spec.objective == "kl":
                own_kl = self._minibatch_kl(policy.weights, data, rows, weight)
                step_data = data | {"meanKl": tf.constant(group.sum(own_kl.numpy()))}
            policy_result = self._policy.gradient(policy.weights, step_data, rows, weight)
            value_result = self._value.gradient(value.weights, step_data, rows, weight)
            totals = _sum_in_one_call(group, [*policy_result, *value_result])
            policy_gradient, policy_metrics, value_gradient, value_metrics = totals
            policy = self._policy.step(policy, policy_gradient, learning_rate)
            value = self._value.step(value, value_gradient, learning_rate)
            history.append(np.concatenate([policy_metrics, value_metrics]))
        return policy, value, np.array(history)


def _sum_in_one_call(group: Group, vectors: list[tf.Tensor]) -> list[np.ndarray]:
    """Each vector's sum over the pods. A collective costs more for the call than for its bytes."""
    boundaries = np.cumsum([len(vector) for vector in vectors[:-1]])
    return np.split(group.sum(np.concatenate(vectors)), boundaries)


_recent_updates = lru_cache(maxsize=4)(CompiledUpdate)


def cached_update(losses: Losses, device: str) -> CompiledUpdate:
    """Compiling takes seconds, so runs in one process share an update unless they differ in what is compiled in."""
    defaults = {name: getattr(PpoSpec(), name) for name in _NOT_COMPILED_IN}
    compiled_spec = PpoSpec(**dict(losses.spec) | defaults)
    return _recent_updates(replace(losses, spec=compiled_spec), device)
