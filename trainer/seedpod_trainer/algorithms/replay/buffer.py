"""The replay buffer, as the built-in algorithms use it. `seedpod.ReplayBuffer` wraps it, and hides its rows."""

from collections.abc import Callable

import numpy as np

from seedpod_trainer.algorithms.replay.rows import ReplayRows, Transitions
from seedpod_trainer.algorithms.setup import AlgorithmSetup
from seedpod_trainer.collection.trajectories import Trajectories

Sampler = Callable[[int, np.random.Generator, float, int], Transitions]
"""From a count, a generator, the discount and the steps of a return, to transitions."""


class RowBuffer:
    """The latest `size` observations of one policy, with the steps between them. Checkpoints store it."""

    def __init__(self, setup: AlgorithmSetup, size: int) -> None:
        # Each slot's newest step needs both of its observations, or there might be nothing to draw.
        slots = setup.spec.environment.count * len(setup.team.agents)
        self.rows = ReplayRows(setup.team, max(int(size), 2 * slots))

    def __len__(self) -> int:
        return self.rows.end - self.rows.start

    def add(self, trajectories: Trajectories) -> None:
        """Add a rollout. Add every one, in order: an episode goes on from one to the next."""
        self.rows.add(trajectories)

    def sample(self, count: int, rng: np.random.Generator, discount: float, steps: int = 1) -> Transitions:
        """Random transitions that each span `steps` steps, or fewer where the episode ends sooner."""
        path, is_real = self.rows.draw_paths(count, steps, rng)
        reward = self.rows.get("reward", path)
        terminated = self.rows.get("terminated", path)
        return self.rows.transitions(path, is_real, reward, terminated, discount)
