"""What the collector sees of environments: arrays with one *slot* for each agent of each environment.

The agents that share a policy form a team. A team's slots are ordered by environment, then by agent.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from seedpod_core.policy.actions import ActionLayout
from seedpod_core.policy.observations import Arrays, ObservationLayout

SOLE_AGENT = "agent"
SHARED_POLICY = "policy"


@dataclass(frozen=True)
class Team:
    agents: list[str]
    observations: ObservationLayout
    actions: ActionLayout


@dataclass(frozen=True)
class View:
    """What a team's slots see now. An absent slot's observation is filler."""

    observation: Arrays
    present: np.ndarray
    mask: np.ndarray | None


@dataclass(frozen=True)
class Feedback:
    """What a team's actions led to. `final` holds the last observation of each truncated slot, in slot order."""

    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    final: Arrays | None


@dataclass(frozen=True)
class Episode:
    """A finished episode of one environment. `numbers` holds its `return`, its `length` and those from `info`."""

    environment: int
    numbers: dict[str, float]


class Batch(Protocol):
    """Several copies of one task. Stepping gives new `views`, and never changes the arrays of earlier ones."""

    teams: dict[str, Team]
    views: dict[str, View]
    episodes: list[Episode]
    fps: float

    def start(self, seeds: Sequence[int], repeat: bool) -> None:
        """Reset every environment. With `repeat`, one that ends starts again; without, its slots become absent."""

    def step(self, actions: Arrays) -> dict[str, Feedback]: ...

    def tell_progress(self, step: int, steps: int) -> None: ...

    def render(self) -> list[np.ndarray]:
        """Pictures of the first environment: any that it took during its last step, then one of now."""

    def close(self) -> None: ...


# Called between pieces of slow work, to show life. It may raise to abandon the work.
Heartbeat = Callable[[], None]


def take(arrays: Arrays, rows: np.ndarray | list[int]) -> Arrays:
    return {part: array[rows] for part, array in arrays.items()}
