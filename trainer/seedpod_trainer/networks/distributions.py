"""The new policy against the one that acted, sample by sample."""

import math
from typing import NamedTuple

from seedpod_core.policy.actor import FORBIDDEN, LOG_STD, VARIANCE_FLOOR, PolicyDesign
from seedpod_trainer.networks.layers import Tensors
from seedpod_trainer.networks.runtime import tf

_HALF_LOG_TAU = 0.5 * math.log(2 * math.pi)


class Comparison(NamedTuple):
    """The first three are [N]. `divergence` is the analytic KL from the old distribution to the new."""

    log_probability: tf.Tensor
    entropy: tf.Tensor
    divergence: tf.Tensor
    mean: tf.Tensor | None = None
    """Of Box actions, [N, A]."""


def normal(mean: tf.Tensor, std: tf.Tensor, old: tf.Tensor, action: tf.Tensor) -> Comparison:
    """`mean`, `std` and `action` are [N, A]; `old` is [N, 2A], means first."""
    old_mean, old_std = tf.split(old, 2, 1)
    log_std = tf.math.log(std)
    spread = (tf.square(old_std) + tf.square(old_mean - mean)) / (2 * tf.square(std))
    return Comparison(
        tf.reduce_sum(-0.5 * tf.square((action - mean) / std) - log_std - _HALF_LOG_TAU, 1),
        tf.reduce_sum(log_std + _HALF_LOG_TAU + 0.5, 1),
        tf.reduce_sum(log_std - tf.math.log(old_std) + spread - 0.5, 1),
        mean,
    )


def categorical(logits: tf.Tensor, old: tf.Tensor, action: tf.Tensor) -> Comparison:
    """`logits` and `old` are [N, options], both masked; `action` is [N]."""
    new, old = tf.nn.log_softmax(logits), tf.nn.log_softmax(old)
    return Comparison(
        tf.reduce_sum(new * tf.one_hot(action, logits.shape[1]), 1),
        -tf.reduce_sum(tf.exp(new) * new, 1),
        tf.reduce_sum(tf.exp(old) * (old - new), 1),
    )


def compare(
    design: PolicyDesign, weights: Tensors, output: tf.Tensor, hidden: tf.Tensor, samples: Tensors
) -> Comparison:
    old, action = samples["distribution"], samples["action"]
    if design.distribution == "categorical":
        logits = tf.where(samples["mask"], output, FORBIDDEN)
        groups = enumerate(design.actions.groups)
        choices = [categorical(logits[:, group], old[:, group], action[:, index]) for index, group in groups]
        return Comparison(*(tf.add_n(terms) for terms in zip(*(choice[:3] for choice in choices), strict=True)))
    scale = tf.exp(weights[LOG_STD])
    if design.distribution == "gaussian":
        return normal(output, tf.broadcast_to(scale, output.shape), old, action)
    # The noise does not shape the features, as in Raffin et al. 2021's PPO.
    variance = tf.square(tf.stop_gradient(hidden)) @ tf.square(scale) + VARIANCE_FLOOR
    return normal(output, tf.sqrt(variance), old, action)
