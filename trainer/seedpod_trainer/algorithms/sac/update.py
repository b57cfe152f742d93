"""A block of SAC's gradient steps as one XLA program.

A block is a number of *rounds*. In each, the critics take two steps, and the policy, the temperature and the target
critics take one.

Weights come and go as flat vectors, but the rounds keep each layer's apart. XLA is slow to join a gradient into one
vector: with layers of 256 units, that takes longer than the rest of a step.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from seedpod_core.policy.graph import RAW
from seedpod_core.policy.moments import CLIP
from seedpod_trainer.algorithms.replay.rows import Transitions
from seedpod_trainer.algorithms.sac.demonstrations import cloning_term, policy_step_share
from seedpod_trainer.algorithms.sac.losses import SacLosses
from seedpod_trainer.algorithms.sac.state import CRITIC_STEPS_PER_ROUND, CRITICS, SacWeights
from seedpod_trainer.networks.adam import adam_step, named_adam_step
from seedpod_trainer.networks.flat import AdamState, Shapes, weight_shapes
from seedpod_trainer.networks.layers import Tensors, flatten, unflatten
from seedpod_trainer.networks.loops import repeat
from seedpod_trainer.networks.runtime import compile_with_xla, tf

TARGET_RATE = 0.01  # the share of the way that a target critic moves, for each step of its critic
_ADAM_EPSILON = 1e-8


class Block(NamedTuple):
    """The inputs of R rounds with batches of B, as arrays or tensors."""

    transitions: Transitions
    """Each array is [R, 2B, ...]: the batches of both critic steps. The policy uses the first."""
    noise: Any
    """[R, 3B, Box dimensions], standard normal: for both batches' next actions, then for the policy's step."""
    normalizers: dict[str, tuple[Any, Any]]
    """The shift and the scale of each part of the observation that is standardised."""
    learning_rate: Any
    demonstrated: Any = ()
    """With demonstrations, transitions [R, N, ...] of theirs for the cloning term. They keep their own goals."""


class SacUpdate:
    """`run` takes the weights and a block. It returns the new weights, and each metric's mean over the rounds."""

    def __init__(self, losses: SacLosses) -> None:
        self._losses = losses
        self._policy_shapes = losses.design.shapes()
        self._critic_shapes = weight_shapes(losses.critic)
        self._all_critics_shapes = {
            f"{critic}/{name}": shape for critic in range(CRITICS) for name, shape in self._critic_shapes.items()
        }
        self.run = compile_with_xla(self._run)

    def _run(self, weights: SacWeights, block: Block) -> tuple[SacWeights, Tensors]:
        def one_round(index: tf.Tensor, weights: SacWeights) -> tuple[SacWeights, Tensors]:
            by_round = {"transitions": block.transitions, "noise": block.noise, "demonstrated": block.demonstrated}
            inputs = block._replace(**tf.nest.map_structure(lambda array: array[index], by_round))
            return self._round(weights, inputs)

        weights, history = repeat(one_round, self._convert(weights, unflatten), block.noise.shape[0])
        return self._convert(weights, flatten), {name: tf.reduce_mean(values) for name, values in history.items()}

    def _convert(self, weights: SacWeights, convert: Callable[[Any, Shapes], Any]) -> SacWeights:
        """The same weights and moments, with `flatten` or `unflatten` applied to each network's."""

        def with_moments(state: AdamState, shapes: Shapes) -> AdamState:
            *arrays, steps = state
            return AdamState._make([*(convert(each, shapes) for each in arrays), steps])

        return weights._replace(
            policy=with_moments(weights.policy, self._policy_shapes),
            critics=with_moments(weights.critics, self._all_critics_shapes),
            target_critics=convert(weights.target_critics, self._all_critics_shapes),
        )

    def _round(self, weights: SacWeights, inputs: Block) -> tuple[SacWeights, Tensors]:
        transitions, learning_rate = inputs.transitions, inputs.learning_rate
        size = transitions.reward.shape[0] // CRITIC_STEPS_PER_ROUND
        observation = _normalize(transitions.observation, inputs.normalizers)
        temperatures = [tf.exp(each) for each in tf.unstack(weights.log_temperature.weights)]

        # The policy and the target critics stay the same for both critic steps, so one pass gives all the targets.
        next_value = self._losses.soft_value(
            weights.policy.weights,
            self._critics(weights.target_critics),
            _normalize(transitions.next_observation, inputs.normalizers),
            transitions.next_mask,
            inputs.noise[:-size],
        )
        target = transitions.reward + transitions.discount * next_value.total(temperatures)

        critics = weights.critics
        for start in range(0, CRITIC_STEPS_PER_ROUND * size, size):
            batch = slice(start, start + size)
            critics, critic_metrics = self._critic_step(
                critics, _select(observation, batch), transitions.action[batch], target[batch], learning_rate
            )
        rate = 1 - (1 - TARGET_RATE) ** CRITIC_STEPS_PER_ROUND
        target_critics = {
            name: old + rate * (critics.weights[name] - old) for name, old in weights.target_critics.items()
        }

        # The policy learns from the critics as they were before this round, so its step can run beside theirs.
        policy_weights = weights.policy.weights
        with tf.GradientTape() as tape:
            tape.watch(policy_weights)
            value = self._losses.soft_value(
                policy_weights,
                self._critics(weights.critics.weights),
                _select(observation, slice(size)),
                transitions.mask[:size],
                inputs.noise[-size:],
            )
            loss, policy_metrics = self._losses.policy_loss(value, temperatures)
            if inputs.demonstrated:
                seen = _normalize(inputs.demonstrated.observation, inputs.normalizers)
                steps = weights.policy.steps
                term, metrics = cloning_term(self._losses.design, policy_weights, seen, inputs.demonstrated, steps)
                loss += term
                policy_metrics |= metrics
                learning_rate *= policy_step_share(steps)  # the temperature waits for the policy too
        policy = named_adam_step(weights.policy, tape.gradient(loss, policy_weights), learning_rate, _ADAM_EPSILON)

        # A temperature falls while the policy has more entropy than its target, and rises while it has less.
        surplus = tf.stack([tf.reduce_mean(entropy.actual - entropy.target) for entropy in value.entropies])
        log_temperature = adam_step(weights.log_temperature, surplus, learning_rate, _ADAM_EPSILON)
        return SacWeights(policy, critics, target_critics, log_temperature), critic_metrics | policy_metrics

    def _critic_step(
        self, critics: AdamState, observation: Tensors, action: tf.Tensor, target: tf.Tensor, learning_rate: tf.Tensor
    ) -> tuple[AdamState, Tensors]:
        with tf.GradientTape() as tape:
            tape.watch(critics.weights)
            loss, metrics = self._losses.critic_loss(self._critics(critics.weights), observation, action, target)
        return named_adam_step(critics, tape.gradient(loss, critics.weights), learning_rate, _ADAM_EPSILON), metrics

    def _critics(self, weights: Tensors) -> list[Tensors]:
        return [{name: weights[f"{critic}/{name}"] for name in self._critic_shapes} for critic in range(CRITICS)]


def _select(observation: Tensors, rows: slice) -> Tensors:
    return {part: array[rows] for part, array in observation.items()}


def _normalize(observation: Tensors, normalizers: dict[str, tuple[tf.Tensor, tf.Tensor]]) -> Tensors:
    """With today's statistics. The buffer holds raw observations, since the statistics keep changing."""
    normalized = dict(observation)
    for part, (shift, scale) in normalizers.items():
        normalized[part] = tf.clip_by_value((observation[part] - shift) * scale, -CLIP, CLIP)
        normalized[RAW + part] = observation[part]
    return normalized


# Compiling takes seconds, so the runs in one process share an update if their networks are the same.
cached_update = lru_cache(maxsize=4)(SacUpdate)
