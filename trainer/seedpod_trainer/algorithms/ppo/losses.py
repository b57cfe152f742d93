"""PPO's policy loss and value loss on one minibatch.

Every term is a weighted sum whose weights add up to 1 over all pods. So the pods' gradients add up to the gradient of
a single process, and the samples of absent agents, whose weight is 0, add nothing.

Each loss also returns metrics. One that is added there is logged as `ppo/NAME`, averaged over the last epoch. With
`sharing: gradients` it is summed over the pods, so make it a weighted sum too. (`ratioError` is a maximum, so its sum
is only an upper bound.) A metric of the gradient belongs in `NetworkOptimizer._step`.
"""

from dataclasses import dataclass

import numpy as np

from seedpod_core.policy.actor import FORBIDDEN, LOG_STD, VARIANCE_FLOOR, PolicyDesign
from seedpod_core.policy.network import Network
from seedpod_core.spec.algorithms import PpoSpec
from seedpod_trainer.networks.distributions import (
    PolicyTerms,
    categorical_terms,
    joint_terms,
    means_and_logits,
    normal_terms,
    numbers_and_choices,
    split_columns,
)
from seedpod_trainer.networks.layers import Tensors, forward
from seedpod_trainer.networks.runtime import tf

_LARGEST_LOG_RATIO = 20.0  # beyond it, exp() heads for infinity and the gradient for NaN


def loss_settings(spec: PpoSpec) -> dict[str, float]:
    """The numbers that the losses read. They are inputs, so that the runs of a search share one compiled update."""
    return {
        "clipRange": spec.clip_range,
        "boundWeight": spec.bound_weight,
        "maxGradientNorm": spec.max_gradient_norm,
        "klCutoff": spec.kl_cutoff_factor * spec.kl_target,
        "klCutoffWeight": spec.kl_cutoff_weight,
    }


def clipped_surrogate(ratio: tf.Tensor, advantage: tf.Tensor, clip_range: tf.Tensor) -> tf.Tensor:
    """The clipped objective of Schulman et al. 2017, as a loss. All tensors are [N]."""
    return -tf.minimum(ratio * advantage, tf.clip_by_value(ratio, 1 - clip_range, 1 + clip_range) * advantage)


def kl_penalty_slope(mean_kl: tf.Tensor, penalty: tf.Tensor, cutoff: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
    """The derivative of penalty x KL + weight x max(0, KL - cut-off)^2 (Hafner et al. 2017) at `mean_kl`."""
    return penalty + 2 * weight * tf.nn.relu(mean_kl - cutoff)


def bounds_penalty(mean: tf.Tensor, low: np.ndarray, high: np.ndarray) -> tf.Tensor:
    """The squared distance [N] of each mean action [N, A] from the box between `low` and `high` [A]."""
    distance = tf.nn.relu(low - mean) + tf.nn.relu(mean - high)
    return tf.reduce_sum(tf.square(distance), 1)


@dataclass(frozen=True)
class Losses:
    """The losses of one pair of networks.

    `batch` is B sequences of L steps. Its tensors are [L x B, ...], time first, unless a shape is given here:

    - each part of the observation, by its name, normalised
    - `action`, `mask`, `logProbability` and `distribution`, as in `Trajectories`
    - `advantage`, standardised, and `target`, the value's target in units of scaled rewards
    - `weight`: the sample's weight, which is 0 for an absent agent
    - `continues` [L, B], and the memories `policyState` and `valueState` [B, size]
    - the scalars of `loss_settings`, `entropyWeight`, `klPenalty` and, with several pods, `meanKl`

    To give the losses another input, add it to `floats` in samples.py.
    """

    objective: str
    design: PolicyDesign
    value_network: Network

    def __hash__(self) -> int:
        return hash(repr(self))  # the fields hold lists, and equal losses share one compiled update

    def value_loss(self, weights: Tensors, batch: Tensors) -> tuple[tf.Tensor, Tensors]:
        """Half the squared error of the predicted value, and the metrics to log."""
        output, _ = forward(self.value_network, weights, batch, batch["valueState"], batch["continues"])
        predicted = output[:, 0]
        loss = tf.reduce_sum(batch["weight"] * 0.5 * tf.square(predicted - batch["target"]))
        return loss, {"valueLoss": loss}

    def policy_loss(self, weights: Tensors, batch: Tensors) -> tuple[tf.Tensor, Tensors]:
        """The surrogate loss with its entropy bonus and bounds penalty, and the metrics to log."""
        weight = batch["weight"]
        terms = self.policy_terms(weights, batch)
        log_ratio = terms.log_probability - batch["logProbability"]
        ratio = tf.exp(tf.minimum(log_ratio, _LARGEST_LOG_RATIO))

        if self.objective == "clip":
            surrogate = clipped_surrogate(ratio, batch["advantage"], batch["clipRange"])
        else:
            # With several pods, `meanKl` is the mean over all of them.
            mean_kl = batch["meanKl"] if "meanKl" in batch else tf.reduce_sum(weight * terms.kl)
            slope = kl_penalty_slope(mean_kl, batch["klPenalty"], batch["klCutoff"], batch["klCutoffWeight"])
            surrogate = -ratio * batch["advantage"] + tf.stop_gradient(slope) * terms.kl

        ratio_error = tf.abs(ratio - 1)
        is_clipped = tf.cast(ratio_error > batch["clipRange"], tf.float32)
        metrics = {
            "policyLoss": tf.reduce_sum(weight * surrogate),
            "entropy": tf.reduce_sum(weight * terms.entropy),
            "kl": tf.reduce_sum(weight * terms.kl),
            "clipFraction": tf.reduce_sum(weight * is_clipped),
            "ratioError": tf.reduce_max(ratio_error * tf.sign(weight)),
        }

        loss = metrics["policyLoss"] - batch["entropyWeight"] * metrics["entropy"]
        if terms.mean is not None:
            penalty = bounds_penalty(terms.mean, *self.design.actions.raw_bounds)
            loss += batch["boundWeight"] * tf.reduce_sum(weight * penalty)
        return loss, metrics

    def policy_terms(self, weights: Tensors, batch: Tensors) -> PolicyTerms:
        """The policy with `weights` against the one that collected the batch, sample by sample."""
        design = self.design
        output, hidden = forward(design.network, weights, batch, batch["policyState"], batch["continues"])
        mean, logits = means_and_logits(design, output)
        old_normal, old_logits = split_columns(design.actions, batch["distribution"], per_dimension=2)
        numbers, choices = numbers_and_choices(design.actions, batch["action"])

        parts = []
        if design.actions.low:
            parts.append(normal_terms(mean, self._std(weights, mean, hidden), old_normal, numbers))
        if design.actions.sizes:
            logits = tf.where(batch["mask"], logits, FORBIDDEN)
            for index, options in enumerate(design.actions.groups):
                parts.append(categorical_terms(logits[:, options], old_logits[:, options], choices[:, index]))
        return joint_terms(parts)

    def _std(self, weights: Tensors, mean: tf.Tensor, hidden: tf.Tensor) -> tf.Tensor:
        scale = tf.exp(weights[LOG_STD])
        if self.design.distribution == "gaussian":
            return tf.broadcast_to(scale, mean.shape)
        # State-dependent noise. It does not shape the features, as in Raffin et al. 2021's PPO.
        return tf.sqrt(tf.square(tf.stop_gradient(hidden)) @ tf.square(scale) + VARIANCE_FLOOR)
