"""The replay buffer, as a user's algorithm sees it."""

import numpy as np

from seedpod_core.errors import InputError
from seedpod_trainer.algorithms.replay.buffer import RowBuffer
from seedpod_trainer.algorithms.replay.rows import Transitions
from seedpod_trainer.algorithms.user.interface import Setup
from seedpod_trainer.collection.trajectories import Trajectories


class ReplayBuffer:
    """The latest `size` observations of one policy, with the steps between them.

    Make it in your algorithm's constructor and keep it in an attribute. Each checkpoint then stores what is new in it.
    """

    def __init__(self, setup: Setup, size: int) -> None:
        if size < 1:
            raise InputError(f"a replay buffer's size must be 1 or more, not {size}")
        self._setup = setup
        self._buffer = RowBuffer(setup._run, size)

    def __len__(self) -> int:
        return len(self._buffer)

    def add(self, trajectories: Trajectories) -> None:
        """Add a rollout. Add every one, in order: an episode goes on from one to the next."""
        self._buffer.add(trajectories)

    def sample(self, count: int, discount: float, steps: int = 1) -> Transitions:
        """`count` random transitions that each span `steps` steps, or fewer where the episode ends sooner."""
        transitions = self._buffer.sample(count, self._setup.rng, discount, steps)
        if self._setup.action_options:
            return transitions
        # Noise can take an action beyond its bounds, but the environment was given the clipped one.
        low, high = self._setup._run.team.actions.raw_bounds
        return transitions._replace(action=np.clip(transitions.action, low, high))
