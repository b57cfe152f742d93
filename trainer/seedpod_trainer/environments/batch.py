"""The `TeamBatch` interface: several environments, stepped together and seen as arrays.

The agents that share a policy form a *team*. A team's arrays have one row, called a *slot*, for each of its agents in
each environment, ordered by environment and then by agent. A single-agent task has one team of one agent.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from seedpod_core.policy.actions import ActionLayout
from seedpod_core.policy.observations import Arrays, ObservationLayout
from seedpod_trainer.environments.curriculum import Layer

SOLE_AGENT = "agent"  # the name of the agent in a single-agent task
SHARED_POLICY = "policy"  # the name of the policy when `environment.policies` is not set


@dataclass(frozen=True)
class Team:
    """The agents that share one policy, and their common spaces."""

    agents: list[str]
    observations: ObservationLayout
    actions: ActionLayout


class PolicyInput(NamedTuple):
    """What a team's policy needs to choose its next actions."""

    observation: Arrays
    present: np.ndarray
    """[slots]: the slot's agent is in an episode. The observation of any other slot is padding."""
    mask: np.ndarray | None
    """[slots, options]: the options that are allowed. None for Box actions."""


class StepResult(NamedTuple):
    """What a team's actions led to."""

    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    final: Arrays | None
    """The last observation of each truncated slot, in slot order, if there is one."""
    terminal: Arrays | None = None
    """The same for each terminated slot."""
    final_mask: np.ndarray | None = None
    """[truncated slots, options]: the options that the last observation allowed. None means all of them."""


@dataclass(frozen=True)
class Episode:
    """A finished episode of one environment."""

    environment: int
    numbers: dict[str, float]
    """`totals` and `info` together. Where both have a name, it is the total."""
    totals: dict[str, float] = field(default_factory=dict)
    """Its `return` and `length`, and with several policies, each one's `return/POLICY`."""
    info: dict[str, float] = field(default_factory=dict)
    """The last value of each number in the environment's `info`, and those of `environment.infoMetrics`."""
    opponent: str | None = None
    """Who played the other sides, if it was a turn-based game that the policies did not play alone."""

    @classmethod
    def of(cls, environment: int, totals: dict[str, float], info: dict[str, float]) -> "Episode":
        return cls(environment, info | totals, totals, info)


class TeamBatch(Protocol):
    """Several copies of one task. Every dictionary here is keyed by the name of a team's policy."""

    teams: dict[str, Team]
    inputs: dict[str, PolicyInput]
    """Each step replaces these with new arrays, so a caller may keep the earlier ones without copying."""
    episodes: list[Episode]
    """Each step appends the episodes that it finished."""
    fps: float
    """Steps in one second of simulated time."""
    takes_turns: bool
    """Agents wait for their turns. A reward or an ending may then reach an absent slot, and is for its last action."""

    def start(self, seeds: Sequence[int | None], auto_reset: bool) -> None:
        """Reset each environment. With `auto_reset`, one that ends starts again; without, its slots become absent.

        In an evaluation, one whose seed is None is left alone, and its slots are absent.
        """

    def step(self, actions: Arrays) -> dict[str, StepResult]:
        """Apply each team's actions, which have one row for each slot."""

    def curriculum_layers(self) -> Iterable[Layer]:
        """The environments and wrappers that have a curriculum's hooks."""

    def render(self) -> list[np.ndarray]:
        """Frames of the first environment: any that it recorded inside its last step, then the current one."""

    def close(self) -> None:
        """Close every environment."""


# Called between pieces of slow work, to show that the process has not hung. It may raise to abandon the work.
Heartbeat = Callable[[], None]


def select_rows(arrays: Arrays, rows: np.ndarray | list[int]) -> Arrays:
    return {part: array[rows] for part, array in arrays.items()}
