"""Learning from a rollout that an earlier policy collected (Hilton et al. 2021, "decoupled PPO").

PPO uses the old policy for two things: to weight the samples, and as the point that an update must stay near. If that
is a policy from before the last update, the clipping undoes that update. So the second role goes to the current one.
"""

from dataclasses import replace

import numpy as np

from seedpod_core.policy.actor import Actor
from seedpod_core.policy.observations import Arrays
from seedpod_trainer.algorithms.ppo.advantages import ROWS_PER_PASS
from seedpod_trainer.collection.exploration import noise_std
from seedpod_trainer.collection.trajectories import Trajectories
from seedpod_trainer.networks.image_features import encode_images

_LARGEST_WEIGHT = 2.0  # so that no single sample outweighs its minibatch


def importance_weights(log_probability: np.ndarray, collected_log_probability: np.ndarray) -> np.ndarray:
    """How much likelier each action is now than when it was taken."""
    return np.exp(np.minimum(log_probability - collected_log_probability, np.log(_LARGEST_WEIGHT)))


def current_distributions(actor: Actor, rollout: Trajectories, inputs: Arrays, sequence_length: int) -> np.ndarray:
    """`rollout.distribution` [T, S, parameters] as `actor` gives it, with each sequence read from its stored memory.

    `inputs` are the rollout's observations, normalised by `actor`.
    """
    steps, slots = rollout.valid.shape
    has_memory = actor.design.network.memory is not None
    steps_per_pass = 1 if has_memory else max(1, ROWS_PER_PASS // slots)
    continues = rollout.continues
    distributions = np.empty_like(rollout.distribution)
    network, observations = encode_images(actor.design.network, actor.weights, inputs)
    actor = replace(actor, design=replace(actor.design, network=network), normalizers={})
    memory = rollout.state[0]
    for t in range(0, steps, steps_per_pass):
        window = slice(t, min(t + steps_per_pass, steps))
        if t % sequence_length == 0:
            memory = rollout.state[t // sequence_length]
        observation = {part: _as_rows(array[window]) for part, array in observations.items()}
        mask = _as_rows(rollout.mask[window]) if rollout.mask.size else None
        output, hidden, memory = actor.forward(observation, memory, mask)
        memory = memory * continues[t, :, None]
        distributions[window] = _with_noise(actor, output, hidden).reshape(distributions[window].shape)
    return distributions


def _as_rows(array: np.ndarray) -> np.ndarray:
    """[T, S, ...] as [T x S, ...]."""
    return array.reshape(-1, *array.shape[2:])


def _with_noise(actor: Actor, output: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The means, their standard deviations, and the logits."""
    dimensions = actor.design.actions.box_dimensions
    if not dimensions:
        return output
    return np.concatenate([output[:, :dimensions], noise_std(actor, hidden), output[:, dimensions:]], axis=1)
