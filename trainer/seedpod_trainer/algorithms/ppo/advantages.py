"""Returns, values and advantages. Arrays are [T, S]: time, then slot."""

import numpy as np

from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.network import Network, forward
from seedpod_core.policy.observations import Arrays

_ROWS_PER_PASS = 2048  # bounds the memory that images take on their way through NumPy


def running_returns(
    reward: np.ndarray, continues: np.ndarray, carried: np.ndarray, discount: float
) -> tuple[np.ndarray, np.ndarray]:
    """R[t] = discount x R[t-1] + reward[t] within an episode, and what is carried [S] into the next rollout."""
    returns = np.empty_like(reward)
    for t in range(len(reward)):
        returns[t] = discount * carried + reward[t]
        carried = returns[t] * continues[t]
    return returns, carried


def reward_scale(returns: RunningMoments) -> float:
    """The spread of the returns. It has no absolute floor, so multiplying all rewards leaves learning as it was."""
    return max(float(np.sqrt(returns.variance)), 1e-2 * abs(float(returns.mean))) or 1.0


def generalized_advantages(
    reward: np.ndarray, value: np.ndarray, next_value: np.ndarray, continues: np.ndarray, discount: float, decay: float
) -> np.ndarray:
    """GAE (Schulman et al. 2016): A[t] = delta[t] + discount x decay x A[t+1], as long as the episode continues.

    delta[t] = reward[t] + discount x next_value[t] - value[t].
    """
    advantage = reward + discount * next_value - value
    carry = discount * decay * continues
    for t in range(len(reward) - 2, -1, -1):
        advantage[t] += carry[t] * advantage[t + 1]
    return advantage


def next_values(value: np.ndarray, final_value: np.ndarray, continues: np.ndarray, truncated: np.ndarray) -> np.ndarray:
    """What follows each step: value[t+1], 0 after a real ending, and the final observation's value at a cut.

    `value` is [T+1, S] and `final_value` is [cuts].
    """
    following = np.where(continues, value[1:], 0.0)
    following[truncated] = final_value
    return following


def estimate_values(
    network: Network,
    weights: Arrays,
    inputs: Arrays,
    finals: Arrays,
    state: np.ndarray,
    continues: np.ndarray,
    truncated: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values of `inputs` [T+1, S] and of `finals` [cuts], and the state before each row [T+1, S, size].

    A final observation is read with the memory of the episode that it ends.
    """
    steps, slots = continues.shape
    value, states = np.empty((steps + 1, slots)), np.empty((steps + 1, *state.shape), np.float32)
    after = np.empty_like(states)
    stride = 1 if network.memory else max(1, _ROWS_PER_PASS // slots)
    for t in range(0, steps + 1, stride):
        rows = {part: x[t : t + stride].reshape(-1, *x.shape[2:]) for part, x in inputs.items()}
        output, _, after[t] = forward(network, weights, rows, state)
        value[t : t + stride], states[t] = output.reshape(-1, slots), state
        if network.memory and t < steps:
            state = after[t] * continues[t, :, None]
    return value, forward(network, weights, finals, after[:-1][truncated])[0][:, 0], states
