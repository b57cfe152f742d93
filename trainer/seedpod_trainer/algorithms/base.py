"""The interface between the training loop and a learning algorithm."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from seedpod_core.policy.actor import Actor
from seedpod_core.policy.observations import Arrays
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.trajectories import Trajectories
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.environments.batch import Team

Metrics = dict[str, float]


@dataclass(frozen=True)
class LearnerState:
    """What an algorithm needs to resume, besides its policies: critics, optimiser moments, counters."""

    values: dict[str, Any] = field(default_factory=dict)
    """Stored as JSON."""
    arrays: Arrays = field(default_factory=dict)


class Algorithm(ABC):
    """Owns its settings, networks, state and update. The loop does everything else.

    The constructor makes the untrained state with NumPy alone, since some callers want only the first policies.
    """

    rollout_steps: int
    """The steps that each environment takes between two updates."""
    overlap = False
    """Whether the next rollout is collected during the update, by policies that are one update old."""

    def __init__(self, spec: TrainSpec, teams: dict[str, Team]) -> None:
        """`teams` has, for each policy's name, its agents and their spaces."""
        self.spec = spec
        self.teams = teams

    @abstractmethod
    def start_learning(self, group: Group, environments: range) -> None:
        """Build the update. It will be given the trajectories of `environments`; the rest of `group` has the others."""

    @abstractmethod
    def policies(self) -> dict[str, Actor]:
        """The current policies by name. They are all that collection, evaluation and export need."""

    @abstractmethod
    def update(self, trajectories: dict[str, Trajectories], step: int) -> Metrics:
        """Learn from a rollout that began at the run's `step`, and return the metrics to log.

        If this raises, the state must be as it was before, because the run then saves it.
        """

    @abstractmethod
    def state(self) -> LearnerState:
        """What a checkpoint stores besides the policies."""

    @abstractmethod
    def restore(self, policies: dict[str, Actor], state: LearnerState, weights_only: bool) -> None:
        """Go on from a checkpoint. With `weights_only`, take its networks and normalisers but not its optimiser.

        Raises CheckpointMismatchError if the checkpoint's networks are not this run's.
        """

    def histograms(self) -> Arrays:
        """The arrays that `logging.histograms` shows, by tag."""
        return {}

    def snapshot(self, step: int) -> Snapshot:
        """The current policies with the agents that use each, labelled with the run's `step`."""
        policy_of_agent = {agent: name for name, team in self.teams.items() for agent in team.agents}
        return Snapshot(step, self.policies(), policy_of_agent)

    def tag_prefix(self, policy: str) -> str:
        """What sets one policy's metrics apart from the others'. A lone policy needs nothing."""
        return f"{policy}/" if len(self.teams) > 1 else ""
