"""All the gradient steps of one update, for the policy and the value network."""

from functools import lru_cache
from typing import Any

import numpy as np

from seedpod_core.policy.observations import Arrays
from seedpod_trainer.algorithms.ppo.losses import Losses
from seedpod_trainer.algorithms.ppo.minibatches import Minibatches
from seedpod_trainer.algorithms.ppo.optimizer import NetworkOptimizer, gather_minibatch
from seedpod_trainer.algorithms.ppo.parameters import FlatParameters
from seedpod_trainer.algorithms.ppo.schedules import LearningRates
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.networks.flat import AdamState
from seedpod_trainer.networks.layers import Tensors, unflatten
from seedpod_trainer.networks.runtime import as_tensors, compile_function, on_device, tf

_Result = tuple[AdamState, AdamState, Tensors]
"""The policy's state, the value network's, and the history [K] of each metric of either."""


class CompiledUpdate:
    """The two networks are optimised apart, each with its own gradient clipping, so the value loss needs no weight.

    That is faster too: two small programs on a core each take less time than one that is spread over both.
    """

    def __init__(self, losses: Losses, device: str) -> None:
        self._losses = losses
        self._device = device
        self.parameters = FlatParameters(losses.design, losses.value_network)
        # On a CPU, TensorFlow's own convolutions are more than twice as fast as XLA's.
        use_xla = "GPU" in device or not losses.value_network.has_convolutions
        self._policy = NetworkOptimizer(self.parameters.policy_shapes, losses.policy_loss, use_xla)
        self._value = NetworkOptimizer(self.parameters.value_shapes, losses.value_loss, use_xla)
        # Not one XLA program: a plain graph runs the two programs inside it side by side.
        self._steps_alone = tf.function(self._both_networks, autograph=False)
        self._minibatch_kl = compile_function(self._weighted_kl, use_xla)

    def run(
        self,
        group: Group,
        adam: AdamState,
        sequences: Arrays,
        minibatches: Minibatches,
        rates: LearningRates,
        scalars: dict[str, float],
    ) -> tuple[AdamState, Arrays]:
        """The new state of both networks, and each metric's value [K] before each of the K steps."""
        policy, value = adam.split(self.parameters.policy_size)
        data = sequences | {name: float(number) for name, number in scalars.items()}
        with on_device(self._device):
            inputs = as_tensors((policy, value, data, minibatches, rates))
            if group.size == 1:
                policy, value, history = self._steps_alone(*inputs)
            else:
                policy, value, history = self._steps_with_group(group, *inputs)
        return AdamState.join(policy, value), {name: np.asarray(values) for name, values in history.items()}

    def mean_kl(self, group: Group, weights: np.ndarray, sequences: Arrays, minibatches: Minibatches) -> float:
        """The mean KL from the policy that acted to the one in `weights`, over these minibatches on all pods."""
        with on_device(self._device):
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
        self, policy: AdamState, value: AdamState, data: Tensors, minibatches: Minibatches, rates: LearningRates
    ) -> _Result:
        policy, policy_history = self._policy.all_steps(policy, data, minibatches, rates.policy)
        value, value_history = self._value.all_steps(value, data, minibatches, rates.value)
        return policy, value, _merge(policy_history, value_history)

    def _steps_with_group(
        self,
        group: Group,
        policy: AdamState,
        value: AdamState,
        data: Tensors,
        minibatches: Minibatches,
        rates: LearningRates,
    ) -> _Result:
        """One step at a time, with the gradients added up over the pods in between."""
        history = []
        max_norm = data["maxGradientNorm"]
        for rows, weight in zip(minibatches.rows, minibatches.weight, strict=True):
            step_data = data
            if self._losses.objective == "kl":
                own_kl = self._minibatch_kl(policy.weights, data, rows, weight)
                step_data = data | {"meanKl": tf.constant(group.sum(own_kl.numpy()))}
            policy_result = self._policy.gradient(policy.weights, step_data, rows, weight)
            value_result = self._value.gradient(value.weights, step_data, rows, weight)
            policy_total, value_total = _sum_in_one_call(group, (policy_result, value_result))
            policy, policy_metrics = _take_step(self._policy, policy, policy_total, rates.policy, max_norm)
            value, value_metrics = _take_step(self._value, value, value_total, rates.value, max_norm)
            history.append(_merge(policy_metrics, value_metrics))
        return policy, value, {name: np.array([metrics[name] for metrics in history]) for name in history[0]}


def _take_step(
    optimizer: NetworkOptimizer, adam: AdamState, total: tuple[np.ndarray, Arrays], rate: tf.Tensor, max_norm: tf.Tensor
) -> tuple[AdamState, Tensors]:
    gradient, loss_metrics = total
    adam, gradient_metrics = optimizer.step(adam, gradient, rate, max_norm)
    return adam, loss_metrics | gradient_metrics


def _merge(policy_metrics: Tensors, value_metrics: Tensors) -> Tensors:
    """Both networks' metrics. A name that both have is prefixed with its network, as in `policy/NAME`."""
    shared = policy_metrics.keys() & value_metrics.keys()
    merged: Tensors = {}
    for network, metrics in (("policy", policy_metrics), ("value", value_metrics)):
        merged |= {f"{network}/{name}" if name in shared else name: value for name, value in metrics.items()}
    return merged


def _sum_in_one_call(group: Group, structure: Any) -> Any:
    """The sum over the pods of each tensor in `structure`. A collective costs more for the call than for its bytes."""
    arrays = [np.asarray(tensor) for tensor in tf.nest.flatten(structure)]
    total = group.sum(np.concatenate([array.ravel() for array in arrays]))
    pieces = np.split(total, np.cumsum([array.size for array in arrays[:-1]]))
    sums = [piece.reshape(array.shape) for piece, array in zip(pieces, arrays, strict=True)]
    return tf.nest.pack_sequence_as(structure, sums)


# Compiling takes seconds, so the runs in one process share an update if their networks and objective are the same.
cached_update = lru_cache(maxsize=4)(CompiledUpdate)
