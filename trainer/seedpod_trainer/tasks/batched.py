"""The interface of a built-in task that steps many copies of itself in one call."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from gymnasium.spaces import Box


class BatchedTask(Protocol):
    """Environments stepped together. The caller applies the time limit, and resets those that have ended."""

    observation_space: Box
    action_space: Box
    max_episode_steps: int
    fps: int

    def reset(self, index: int, seed: int | None = None) -> np.ndarray:
        """Start an episode in one environment. Without a seed its random stream carries on."""

    def step(
        self, actions: np.ndarray, indices: Sequence[int] | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Apply actions [n, A] to the n environments named, or to all: observations [n, O], rewards, terminated."""

    def render(self, index: int) -> np.ndarray:
        """One environment's frame, [height, width, 3] uint8."""

    def close(self) -> None:
        """Free the simulations."""
