"""Returns, values and advantages. Arrays are [T, S]: time, then slot (one agent of one environment)."""

import numpy as np

from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.network import Network, forward
from seedpod_core.policy.observations import Arrays

ROWS_PER_PASS = 2048  # bounds the memory that images take on their way through NumPy


def reward_scale(returns: RunningMoments) -> float:
    """The spread of the returns. It has no absolute floor, so multiplying all rewards leaves learning as it was."""
    std = float(np.sqrt(returns.variance))
    relative_floor = 1e-2 * abs(float(returns.mean))
    return max(std, relative_floor) or 1.0


def generalized_advantages(
    reward: np.ndarray,
    value: np.ndarray,
    next_value: np.ndarray,
    continues: np.ndarray,
    discount: float,
    gae_lambda: float,
) -> np.ndarray:
    """GAE (Schulman et al. 2016): A[t] = delta[t] + discount x lambda x A[t+1], as long as the episode continues.

    delta[t] = reward[t] + discount x next_value[t] - value[t].
    """
    advantage = reward + discount * next_value - value
    carry = discount * gae_lambda * continues
    for t in range(len(reward) - 2, -1, -1):
        advantage[t] += carry[t] * advantage[t + 1]
    return advantage


def next_values(value: np.ndarray, final_value: np.ndarray, continues: np.ndarray, truncated: np.ndarray) -> np.ndarray:
    """What follows each step: value[t+1], 0 after a real ending, and the final observation's value at a time limit.

    `value` is [T+1, S] and `final_value` is [truncations].
    """
    following = np.where(continues, value[1:], 0.0)
    following[truncated] = final_value
    return following


def estimate_values(
    network: Network,
    weights: Arrays,
    inputs: Arrays,
    final_inputs: Arrays,
    memory: np.ndarray,
    continues: np.ndarray,
    truncated: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values of `inputs` [T+1, S] and `final_inputs` [truncations], and the memory before each step [T+1, S, size].

    A final observation is read with the memory of the episode that it ends.
    """
    steps, slots = continues.shape
    value = np.empty((steps + 1, slots))
    memory_before = np.empty((steps + 1, *memory.shape), np.float32)
    memory_after = np.empty_like(memory_before)
    steps_per_pass = 1 if network.memory else max(1, ROWS_PER_PASS // slots)
    for t in range(0, steps + 1, steps_per_pass):
        window = slice(t, t + steps_per_pass)
        rows = {part: array[window].reshape(-1, *array.shape[2:]) for part, array in inputs.items()}
        output, _, memory_after[t] = forward(network, weights, rows, memory)
        value[window] = output.reshape(-1, slots)
        memory_before[t] = memory
        if network.memory and t < steps:
            memory = memory_after[t] * continues[t, :, None]
    final_output, _, _ = forward(network, weights, final_inputs, memory_after[:-1][truncated])
    return value, final_output[:, 0], memory_before
