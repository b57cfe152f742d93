"""Log-probabilities, entropies and KL divergences of action distributions, sample by sample."""

import math
from typing import NamedTuple

from seedpod_core.policy.actions import ActionLayout
from seedpod_core.policy.actor import PolicyDesign
from seedpod_trainer.networks.runtime import tf

HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


class PolicyTerms(NamedTuple):
    """What a policy loss needs to know of N samples."""

    log_probability: tf.Tensor
    """[N]: of the action that was taken, under the new distribution."""
    entropy: tf.Tensor
    """[N]: of the new distribution."""
    kl: tf.Tensor
    """[N]: the analytic KL divergence from the old distribution to the new."""
    mean: tf.Tensor | None = None
    """[N, A]: the new mean, for Box actions."""


def split_columns(actions: ActionLayout, x: tf.Tensor, per_dimension: int = 1) -> tuple[tf.Tensor, tf.Tensor]:
    """The columns of `x` that belong to continuous actions, which have `per_dimension` each, and the discrete ones'.

    Unless the actions are mixed, `x` is all of one kind, and comes back as both.
    """
    if not actions.is_mixed:
        return x, x
    boundary = per_dimension * actions.box_dimensions
    return x[:, :boundary], x[:, boundary:]


def means_and_logits(design: PolicyDesign, output: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """A policy network's output [N, outputs], split as by `split_columns`. The logits are not yet masked."""
    means, logits = split_columns(design.actions, output)
    return tf.tanh(means) if design.tanh_means else means, logits


def numbers_and_choices(actions: ActionLayout, action: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Raw actions [N, dimensions], split as by `split_columns`. The choices are whole numbers."""
    numbers, choices = split_columns(actions, action)
    return numbers, tf.cast(choices, tf.int32) if actions.is_mixed else choices


def joint_terms(parts: list[PolicyTerms]) -> PolicyTerms:
    """The parts of an action are independent, so their terms add up. A continuous part comes first."""
    return PolicyTerms(
        log_probability=tf.add_n([part.log_probability for part in parts]),
        entropy=tf.add_n([part.entropy for part in parts]),
        kl=tf.add_n([part.kl for part in parts]),
        mean=parts[0].mean,
    )


def normal_terms(mean: tf.Tensor, std: tf.Tensor, old_distribution: tf.Tensor, action: tf.Tensor) -> PolicyTerms:
    """`mean`, `std` and `action` are [N, A]. `old_distribution` is [N, 2A]: means, then standard deviations."""
    old_mean, old_std = tf.split(old_distribution, 2, 1)
    log_std = tf.math.log(std)
    quadratic_term = (tf.square(old_std) + tf.square(old_mean - mean)) / (2 * tf.square(std))
    return PolicyTerms(
        log_probability=tf.reduce_sum(-0.5 * tf.square((action - mean) / std) - log_std - HALF_LOG_TWO_PI, 1),
        entropy=tf.reduce_sum(log_std + HALF_LOG_TWO_PI + 0.5, 1),
        kl=tf.reduce_sum(log_std - tf.math.log(old_std) + quadratic_term - 0.5, 1),
        mean=mean,
    )


def categorical_terms(logits: tf.Tensor, old_logits: tf.Tensor, action: tf.Tensor) -> PolicyTerms:
    """`logits` and `old_logits` are [N, options], both masked. `action` is [N]."""
    log_p = tf.nn.log_softmax(logits)
    old_log_p = tf.nn.log_softmax(old_logits)
    return PolicyTerms(
        log_probability=tf.reduce_sum(log_p * tf.one_hot(action, logits.shape[1]), 1),
        entropy=-tf.reduce_sum(tf.exp(log_p) * log_p, 1),
        kl=tf.reduce_sum(tf.exp(old_log_p) * (old_log_p - log_p), 1),
    )
