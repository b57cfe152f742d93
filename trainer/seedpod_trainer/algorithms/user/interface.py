"""What a user's algorithm implements, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, SupportsFloat

import numpy as np

from seedpod_core.policy.trained_policy import Policy
from seedpod_trainer.algorithms.setup import AlgorithmSetup
from seedpod_trainer.collection.trajectories import Trajectories

if TYPE_CHECKING:  # it imports TensorFlow
    from seedpod_trainer.algorithms.user.normalizer import SharedNormalizer


@dataclass(frozen=True)
class Setup:
    """What an `Algorithm` is told of its run. Pass it on to the networks and the replay buffer."""

    steps: int
    """The environment steps that the run trains for."""
    environments: int
    """How many environments each rollout comes from."""
    observation_shapes: dict[str, tuple[int, ...]]
    """The shape of each part of an observation, such as `vector` and `image0`."""
    action_dimensions: int
    """How many numbers one action holds."""
    action_options: list[int]
    """How many options each discrete choice has. It is empty for Box actions."""
    rng: np.random.Generator
    """It follows from the run's seed, and checkpoints store its state."""
    _run: AlgorithmSetup = field(repr=False)
    _normalizer: "SharedNormalizer" = field(repr=False)


class Algorithm(ABC):
    """The base class of your own algorithm. A run makes one for each policy, as `Class(setup, **algorithmArgs)`.

    Checkpoints store its attributes: networks, variables, optimisers, replay buffers, generators and plain data.
    """

    rollout_steps: int = 32
    """The steps that each environment takes between two updates. It is read once, after the constructor."""

    def __init__(self, setup: Setup) -> None:  # noqa: B027 (a subclass need not call it)
        """Make the networks, optimisers and buffers here. Add a parameter for each key of `algorithmArgs`."""

    @abstractmethod
    def policy(self) -> Policy:
        """The policy for the next rollout, from a `PolicyNetwork`'s `epsilon_greedy`, `softmax` or `gaussian`."""

    @abstractmethod
    def update(self, trajectories: Trajectories, step: int) -> Mapping[str, SupportsFloat] | None:
        """Learn from the rollout that began at the run's `step`, and return any numbers to log, by name."""
