"""The running discounted return, whose size tells an algorithm how to scale rewards."""

import numpy as np


def running_returns(
    reward: np.ndarray, continues: np.ndarray, carried: np.ndarray, discount: float
) -> tuple[np.ndarray, np.ndarray]:
    """R[t] = discount x R[t-1] + reward[t] within an episode, and what is carried [S] into the next rollout."""
    returns = np.empty_like(reward)
    for t in range(len(reward)):
        returns[t] = discount * carried + reward[t]
        carried = returns[t] * continues[t]
    return returns, carried
