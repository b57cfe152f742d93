"""The interface between the training loop and a learning algorithm. A run has one instance for each of its policies."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from seedpod_core.policy.actor import Actor
from seedpod_core.policy.observations import Arrays
from seedpod_trainer.algorithms.replay.buffer import RowBuffer
from seedpod_trainer.collection.trajectories import Trajectories
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.environments.batch import Heartbeat

Metrics = dict[str, float]


@dataclass(frozen=True)
class AlgorithmState:
    """What an algorithm needs to resume, besides its policy: critics, optimiser moments, counters."""

    values: dict[str, Any] = field(default_factory=dict)
    """Stored as JSON."""
    arrays: Arrays = field(default_factory=dict)


class StatefulAlgorithm(ABC):
    """Owns its settings, networks, state and update. The loop does everything else.

    The constructor takes an `AlgorithmSetup`. It should not import TensorFlow, since some callers want only the first
    policy. The arrays that `policy` and `state` return must never change afterwards: if a later update fails, the run
    saves them.
    """

    name: str
    """The first part of its metrics' tags."""
    rollout_steps: int
    """The steps that each environment takes between two updates."""
    overlap = False
    """Whether the next rollout is collected during the update, by a policy that is one update old."""

    @abstractmethod
    def start_learning(self, group: Group, environments: range) -> None:
        """Build the update. It will be given the trajectories of `environments`; the rest of `group` has the others."""

    @abstractmethod
    def policy(self) -> Actor:
        """The current policy. It is all that collection, evaluation and export need."""

    @abstractmethod
    def update(self, trajectories: Trajectories, step: int) -> Metrics:
        """Learn from a rollout that began at the run's `step`, and return the metrics to log."""

    @abstractmethod
    def state(self) -> AlgorithmState:
        """What a checkpoint stores besides the policy."""

    @abstractmethod
    def restore(self, policy: Actor, state: AlgorithmState, weights_only: bool) -> None:
        """Go on from a checkpoint. With `weights_only`, take its networks and normalisers but not its optimiser.

        Raises CheckpointMismatchError if the checkpoint's networks are not this run's.
        """

    def clone(self, episodes: list[Trajectories], heartbeat: Heartbeat) -> Metrics:
        """Start a new run from behaviour cloning of the `demonstrations`, each episode in one slot."""
        raise NotImplementedError

    def keep_demonstrations(self, episodes: list[Trajectories]) -> None:
        """Take the same episodes at every start, before `start_learning`, to go on learning from them."""
        return

    def replay_buffers(self) -> dict[str, RowBuffer]:
        """The buffers that checkpoints store and restore, each by the name of what sets its size."""
        return {}

    def close(self) -> None:  # noqa: B027 - most have nothing to free
        """Free what `start_learning` opened."""

    def histograms(self) -> dict[str, Arrays]:
        """The arrays that `logging.histograms` shows, in groups such as `weights` and `gradients`."""
        return {}
