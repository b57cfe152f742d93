"""SAC's targets and losses on one batch of N transitions.

Box and discrete actions differ only in how the soft value of a state is found: from one sampled action, or exactly,
as a sum over the options. Each critic gives a MultiDiscrete action the sum of one value for each of its choices.

Mixed actions take both ways, as in Delalleau et al. 2019: a critic reads the sampled Box action, and values each option
given that. Each kind has a temperature of its own, or one could lose all its entropy while the other made up for it.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from seedpod_core.policy.actor import FORBIDDEN, LOG_STD, LOG_STD_RANGE, PolicyDesign
from seedpod_core.policy.network import Network
from seedpod_trainer.networks.distributions import HALF_LOG_TWO_PI, numbers_and_choices, split_columns
from seedpod_trainer.networks.layers import Tensors, apply_layer, encode
from seedpod_trainer.networks.runtime import tf

TARGET_ENTROPY_PER_DIMENSION = -0.5
TARGET_SHARE_OF_MAX_ENTROPY = 0.3


class Entropy(NamedTuple):
    """Of one kind of action, continuous or discrete, in N states."""

    actual: tf.Tensor
    target: tf.Tensor


class SoftValue(NamedTuple):
    """What the policy expects in N states. Each is [N], unless it says otherwise."""

    action_value: tf.Tensor
    entropies: list[Entropy]
    """One for each kind of action that the task has, the continuous first. Temperatures come in the same order."""
    log_probabilities: tf.Tensor | None = None
    """For discrete actions, [N, options]: the policy's, masked."""
    option_values: tf.Tensor | None = None
    """For discrete actions, [N, options]: the critics' mean, masked."""

    def total(self, temperatures: list[tf.Tensor]) -> tf.Tensor:
        """The action's value, plus what the entropy is worth."""
        bonuses = [each * entropy.actual for each, entropy in zip(temperatures, self.entropies, strict=True)]
        return self.action_value + tf.add_n(bonuses)


def squashed_sample(mean: tf.Tensor, log_std: tf.Tensor, noise: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The action tanh(mean + std x noise) [N, A], and its log-probability [N]."""
    unsquashed = mean + tf.exp(log_std) * noise
    normal_log_probability = -0.5 * tf.square(noise) - log_std - HALF_LOG_TWO_PI
    # log(1 - tanh(x)^2), in a form that does not overflow.
    log_slope_of_tanh = 2 * (math.log(2) - unsquashed - tf.nn.softplus(-2 * unsquashed))
    return tf.tanh(unsquashed), tf.reduce_sum(normal_log_probability - log_slope_of_tanh, 1)


@dataclass(frozen=True)
class SacLosses:
    """The losses of one policy and its critics. Observations come normalised, and `critics` has each one's weights."""

    design: PolicyDesign
    critic: Network

    def __hash__(self) -> int:
        return hash(repr(self))  # the fields hold lists, and equal losses share one compiled update

    def critic_loss(
        self, critics: list[Tensors], observation: Tensors, action: tf.Tensor, target: tf.Tensor
    ) -> tuple[tf.Tensor, Tensors]:
        """Half the squared error of each critic's value of the action taken, and the metrics to log."""
        values = tf.stack([self._action_value(weights, observation, action) for weights in critics])
        loss = 0.5 * tf.reduce_sum(tf.reduce_mean(tf.square(values - target), 1))
        return loss, {"valueLoss": loss / len(critics), "value": tf.reduce_mean(values)}

    def policy_loss(self, soft: SoftValue, temperatures: list[tf.Tensor]) -> tuple[tf.Tensor, Tensors]:
        """A loss that is lowest where the policy is proportional to exp(value / temperature), and its metrics."""
        actions = self.design.actions
        losses = []
        if actions.low:
            losses.append(-tf.reduce_mean(soft.action_value + temperatures[0] * soft.entropies[0].actual))
        if actions.sizes:
            # The cross-entropy to that best policy. The loss above has next to no gradient for an option that the
            # policy has all but ruled out, so an early mistake would last.
            scaled = tf.stop_gradient(soft.option_values) / temperatures[-1]
            best = tf.concat([tf.nn.softmax(scaled[:, options]) for options in actions.groups], 1)
            losses.append(-temperatures[-1] * tf.reduce_mean(tf.reduce_sum(best * soft.log_probabilities, 1)))
        loss = tf.add_n(losses)
        entropies = [tf.reduce_mean(entropy.actual) for entropy in soft.entropies]
        metrics = {"policyLoss": loss, "entropy": entropies[0], "temperature": temperatures[0]}
        if actions.is_mixed:
            metrics |= {"discreteEntropy": entropies[1], "discreteTemperature": temperatures[1]}
        return loss, metrics

    def soft_value(
        self, policy: Tensors, critics: list[Tensors], observation: Tensors, mask: tf.Tensor, noise: tf.Tensor
    ) -> SoftValue:
        """The policy's entropy, and the value of its action by the lower of the critics."""
        network = self.design.network
        hidden = encode(network, policy, observation)
        for layer in network.hidden:
            hidden = apply_layer(layer, policy, hidden)
        output = hidden @ policy[f"{network.head.name}.w"] + policy[f"{network.head.name}.b"]  # before any tanh
        actions = self.design.actions
        mean, logits = split_columns(actions, output)
        if not actions.low:
            return self._exact_soft_value(critics, observation, logits, mask)

        low, high = LOG_STD_RANGE
        share_of_range = 0.5 + 0.5 * tf.tanh(hidden @ policy[f"{LOG_STD}.w"] + policy[f"{LOG_STD}.b"])
        action, log_probability = squashed_sample(mean, low + (high - low) * share_of_range, noise)
        entropy = Entropy(-log_probability, tf.constant(TARGET_ENTROPY_PER_DIMENSION * actions.box_dimensions))
        if actions.is_mixed:
            exact = self._exact_soft_value(critics, observation, logits, mask, action)
            return exact._replace(entropies=[entropy, *exact.entropies])
        values = [self._action_value(weights, observation, action) for weights in critics]
        return SoftValue(tf.minimum(*values), [entropy])

    def _exact_soft_value(
        self,
        critics: list[Tensors],
        observation: Tensors,
        logits: tf.Tensor,
        mask: tf.Tensor,
        box_action: tf.Tensor | None = None,
    ) -> SoftValue:
        groups = self.design.actions.groups
        logits = tf.where(mask, logits, FORBIDDEN)
        log_p = tf.concat([tf.nn.log_softmax(logits[:, options]) for options in groups], 1)
        p = tf.exp(log_p)
        outputs = [self._critic_output(weights, observation, box_action) for weights in critics]
        # The logits learn from the cross-entropy alone, so this value's gradient is for the Box action.
        values = [tf.reduce_sum(tf.stop_gradient(p) * output, 1) for output in outputs]
        allowed = tf.cast(mask, tf.float32)
        max_entropy = tf.add_n(
            [tf.math.log(tf.maximum(tf.reduce_sum(allowed[:, options], 1), 1)) for options in groups]
        )
        return SoftValue(
            action_value=tf.minimum(*values),
            entropies=[Entropy(-tf.reduce_sum(p * log_p, 1), TARGET_SHARE_OF_MAX_ENTROPY * max_entropy)],
            log_probabilities=log_p,
            option_values=tf.where(mask, tf.add_n(outputs) / len(outputs), FORBIDDEN),
        )

    def _action_value(self, weights: Tensors, observation: Tensors, action: tf.Tensor) -> tf.Tensor:
        """One critic's value [N] of actions [N, dimensions]."""
        actions = self.design.actions
        numbers, choices = numbers_and_choices(actions, action)
        output = self._critic_output(weights, observation, numbers if actions.low else None)
        if not actions.sizes:
            return output[:, 0]
        chosen = tf.concat([tf.one_hot(choices[:, index], size) for index, size in enumerate(actions.sizes)], 1)
        return tf.reduce_sum(chosen * output, 1)

    def _critic_output(self, weights: Tensors, observation: Tensors, action: tf.Tensor | None = None) -> tf.Tensor:
        # Normalising each hidden layer bounds the values of actions never seen, which lets a critic take large steps.
        x = encode(self.critic, weights, observation)
        if action is not None:
            x = tf.concat([x, action], 1)
        for layer in self.critic.hidden:
            x = apply_layer(layer, weights, x, normalized=True)
        return apply_layer(self.critic.head, weights, x)
