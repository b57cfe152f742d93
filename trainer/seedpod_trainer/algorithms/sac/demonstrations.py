"""How SAC keeps learning from demonstrations, and keeps its cloned policy while the critics know nothing.

A share of each batch comes from the demonstrations. The policy's steps start small, and its loss has a cloning term
that fades, so that it can go on to beat the demonstrator. Both schedules count the policy's own gradient steps.
"""

import numpy as np

from seedpod_core.policy.actor import PolicyDesign
from seedpod_trainer.algorithms.cloning import cloning_loss
from seedpod_trainer.algorithms.replay.buffer import Sampler
from seedpod_trainer.algorithms.replay.rows import Transitions
from seedpod_trainer.networks.layers import Tensors, forward
from seedpod_trainer.networks.runtime import tf

DEMONSTRATED_SHARE = 0.25
POLICY_WARMUP_STEPS = 1000
INITIAL_CLONING_WEIGHT = 10.0
CLONING_HALVING_STEPS = 300  # the weight falls as 1 / (1 + steps / this)


def mixed_sampler(own: Sampler, demonstrated: Sampler) -> Sampler:
    """Draws from the run's own experience and from the demonstrations, in random order."""

    def sample(count: int, rng: np.random.Generator, discount: float, steps: int) -> Transitions:
        demonstrated_count = int(DEMONSTRATED_SHARE * count)
        pieces = [own(count - demonstrated_count, rng, discount, steps)]
        if demonstrated_count:
            pieces.append(demonstrated(demonstrated_count, rng, discount, steps))
        order = rng.permutation(count)
        return tf.nest.map_structure(lambda *arrays: np.concatenate(arrays)[order], *pieces)

    return sample


def policy_step_share(policy_steps: tf.Tensor) -> tf.Tensor:
    """The share of the learning rate that the policy gets."""
    return tf.square(tf.minimum(policy_steps / POLICY_WARMUP_STEPS, 1))


def cloning_term(
    design: PolicyDesign, weights: Tensors, observation: Tensors, demonstrated: Transitions, policy_steps: tf.Tensor
) -> tuple[tf.Tensor, Tensors]:
    """What is added to the policy's loss, and the metrics to log. `observation` is the demonstrated one, normalised."""
    output, _ = forward(design.network, weights, observation, None, None)
    loss = tf.reduce_mean(cloning_loss(design, output, demonstrated.mask, demonstrated.action))
    weight = INITIAL_CLONING_WEIGHT / (1 + policy_steps / CLONING_HALVING_STEPS)
    return weight * loss, {"cloningLoss": loss}
