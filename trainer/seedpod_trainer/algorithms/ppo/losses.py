"""PPO's two losses on one minibatch.

Every term is a weighted sum whose weights add up to 1 over all pods. So the pods' gradients add up to the very
gradient of one process, and samples of absent agents, with weight 0, add nothing.
"""

from dataclasses import dataclass

import numpy as np

from seedpod_core.policy.actor import PolicyDesign
from seedpod_core.policy.network import Network
from seedpod_core.spec.train import PpoSpec
from seedpod_trainer.networks.distributions import Comparison, compare
from seedpod_trainer.networks.layers import Tensors, forward
from seedpod_trainer.networks.runtime import tf

POLICY_MEASURES = ("policyLoss", "entropy", "kl", "clipFraction", "ratioError")
VALUE_MEASURES = ("valueLoss",)
MEASURES = POLICY_MEASURES + VALUE_MEASURES
_LARGEST_LOG_RATIO = 20.0  # beyond it, exp() heads for infinity and the gradient for NaN


def clipped_surrogate(ratio: tf.Tensor, advantage: tf.Tensor, clip_range: float) -> tf.Tensor:
    """Schulman et al. 2017, as a loss. All are [N]."""
    return -tf.minimum(ratio * advantage, tf.clip_by_value(ratio, 1 - clip_range, 1 + clip_range) * advantage)


def penalty_slope(divergence: tf.Tensor, penalty: tf.Tensor, spec: PpoSpec) -> tf.Tensor:
    """The derivative of penalty x KL + weight x max(0, KL - cut-off)^2 (Hafner et al. 2017) at the mean KL."""
    return penalty + 2 * spec.kl_cutoff_weight * tf.nn.relu(divergence - spec.kl_cutoff_factor * spec.kl_target)


def excess(mean: tf.Tensor, low: np.ndarray, high: np.ndarray) -> tf.Tensor:
    """The squared distance [N] of each mean [N, A] from the box between `low` and `high` [A]."""
    return tf.reduce_sum(tf.square(tf.nn.relu(low - mean) + tf.nn.relu(mean - high)), 1)


@dataclass(frozen=True)
class Objective:
    """A minibatch holds samples [L x B, ...], time first, but `continues` [L, B] and the two states [B, size]."""

    spec: PpoSpec
    design: PolicyDesign
    value: Network

    def __hash__(self) -> int:
        return hash(repr(self))

    def compare(self, policy: Tensors, batch: Tensors) -> Comparison:
        output, hidden = forward(self.design.network, policy, batch, batch["policyState"], batch["continues"])
        return compare(self.design, policy, output, hidden, batch)

    def policy_loss(self, policy: Tensors, batch: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
        """The loss and the POLICY_MEASURES. The scalar `meanKl` is the KL over all pods, if there are several."""
        spec, weight = self.spec, batch["weight"]
        new = self.compare(policy, batch)
        ratio = tf.exp(tf.minimum(new.log_probability - batch["logProbability"], _LARGEST_LOG_RATIO))
        if spec.objective == "clip":
            surrogate = clipped_surrogate(ratio, batch["advantage"], spec.clip_range)
        else:
            divergence = batch["meanKl"] if "meanKl" in batch else tf.reduce_sum(weight * new.divergence)
            slope = tf.stop_gradient(penalty_slope(divergence, batch["klPenalty"], spec))
            surrogate = -ratio * batch["advantage"] + slope * new.divergence
        error = tf.abs(ratio - 1)
        terms = [surrogate, new.entropy, new.divergence, tf.cast(error > spec.clip_range, tf.float32)]
        means = [tf.reduce_sum(weight * term) for term in terms]
        loss = means[0] - spec.entropy_weight * means[1] if spec.entropy_weight else means[0]
        if spec.bound_weight and new.mean is not None:
            loss += spec.bound_weight * tf.reduce_sum(weight * excess(new.mean, *self.design.actions.raw_bounds))
        return loss, tf.stack([*means, tf.reduce_max(error * tf.sign(weight))])

    def value_loss(self, value: Tensors, batch: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
        """The loss and the VALUE_MEASURES."""
        predicted = forward(self.value, value, batch, batch["valueState"], batch["continues"])[0][:, 0]
        loss = tf.reduce_sum(batch["weight"] * 0.5 * tf.square(predicted - batch["target"]))
        return loss, loss[None]
