"""From a rollout to the samples that the losses read: values, advantages and targets, cut into sequences."""

from typing import NamedTuple

import numpy as np

from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.network import Network
from seedpod_core.policy.observations import Arrays
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.algorithms.ppo import advantages, proximal, schedules
from seedpod_trainer.algorithms.ppo.minibatches import as_sequences
from seedpod_trainer.algorithms.ppo.state import PpoState
from seedpod_trainer.algorithms.returns import running_returns
from seedpod_trainer.collection.exploration import log_probability
from seedpod_trainer.collection.trajectories import Trajectories
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.networks.image_features import encode_images


class Samples(NamedTuple):
    """One rollout of one policy, ready to learn from."""

    sequences: Arrays
    """Each array is [N, L, ...]: N sequences of L steps. `policyState` and `valueState` are [N, size]."""
    returns: RunningMoments
    """The statistics of the discounted return, with this rollout added."""
    explained_variance: float


class SampleBuilder:
    """Builds the samples of one rollout after another, for the same slots."""

    def __init__(self, spec: TrainSpec, value_network: Network, slots: int, group: Group) -> None:
        self._ppo = spec.ppo
        self._sequence_length = spec.sequence_length
        self._value_network = value_network
        self._group = group
        # These belong to the episodes under way. A restart begins new episodes, so they are in no checkpoint.
        self._running_return = np.zeros(slots)
        self._value_memory = np.zeros((slots, value_network.state_size), np.float32)

    def build(self, state: PpoState, rollout: Trajectories, discount: float, is_stale: bool) -> Samples:
        """`is_stale` says that the policy, or its normalisers, have changed since they collected `rollout`."""
        continues = rollout.continues
        reward, returns = self._learning_rewards(state.returns, rollout, discount)

        # Simulators run only the policy, so the old values are predicted here, before the first gradient step.
        inputs = state.actor.normalize(rollout.observation)
        critic, features = encode_images(self._value_network, state.value_weights, inputs)
        _, final_features = encode_images(
            self._value_network, state.value_weights, state.actor.normalize(rollout.final)
        )
        value, final_value, value_memories = advantages.estimate_values(
            critic, state.value_weights, features, final_features, self._value_memory, continues, rollout.truncated
        )
        self._value_memory = value_memories[-1]

        next_value = advantages.next_values(value, final_value, continues, rollout.truncated)
        gae_lambda = schedules.gae_lambda(self._ppo, state.actor.design.actions.box_dimensions)
        advantage = advantages.generalized_advantages(reward, value[:-1], next_value, continues, discount, gae_lambda)
        target = advantage + value[:-1]

        # Both statistics in one sum over the pods.
        pairs = np.stack([advantage[rollout.valid], target[rollout.valid]], 1)
        moments = RunningMoments.empty(2).updated(pairs, self._group.sum)
        advantage_variance, target_variance = moments.variance
        standardized_advantage = (advantage - moments.mean[0]) / (np.sqrt(advantage_variance) + 1e-8)
        explained_variance = float(1 - advantage_variance / max(target_variance, 1e-12))

        floats = {
            "advantage": standardized_advantage,
            "target": target,
            "logProbability": rollout.log_probability,
            "distribution": rollout.distribution,
            "continues": continues,
            "valid": rollout.valid,
        }
        if is_stale:
            distribution = proximal.current_distributions(state.actor, rollout, inputs, self._sequence_length)
            current = log_probability(state.actor.design, distribution, rollout.action)
            weighted_advantage = standardized_advantage * proximal.importance_weights(current, rollout.log_probability)
            floats |= {"advantage": weighted_advantage, "logProbability": current, "distribution": distribution}
        steps = {name: array.astype(np.float32) for name, array in floats.items()}
        steps |= {"action": rollout.action, "mask": rollout.mask}
        steps |= {part: array[:-1] for part, array in inputs.items()}
        sequences = {name: as_sequences(array, self._sequence_length) for name, array in steps.items()}
        sequences["policyState"] = _by_sequence(rollout.state)
        sequences["valueState"] = _by_sequence(value_memories[: -1 : self._sequence_length])
        return Samples(sequences, returns, explained_variance)

    def _learning_rewards(
        self, returns: RunningMoments, rollout: Trajectories, discount: float
    ) -> tuple[np.ndarray, RunningMoments]:
        """The rewards [T, S] once clipped, shifted and scaled, and the return statistics that scaled them."""
        ppo = self._ppo
        reward = rollout.reward
        if ppo.reward_limit:
            reward = reward.clip(-ppo.reward_limit, ppo.reward_limit)
        reward = reward + ppo.reward_offset
        running, self._running_return = running_returns(reward, rollout.continues, self._running_return, discount)
        returns = returns.updated(running[rollout.valid], self._group.sum)
        if ppo.scale_returns:
            reward = reward / advantages.reward_scale(returns)
        return reward, returns


def _by_sequence(memories: np.ndarray) -> np.ndarray:
    """The memory at the start of each sequence, from [T / L, S, size] to [N, size]."""
    sequences_per_slot, slots, size = memories.shape
    return memories.reshape(sequences_per_slot * slots, size)
