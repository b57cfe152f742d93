"""The configurations and runs of a study, as its ledger leaves them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from seedpod_core.planner.entries import Started
from seedpod_core.statistics import iqm

Phase = Literal["pending", "running", "retrying", "paused", "complete", "stopped", "failed"]


class ComparisonGroup(NamedTuple):
    """Scores can be compared only within one of these."""

    task: str
    objective: str
    goal: str

    @property
    def sign(self) -> int:
        """Multiply a score by this, and higher is better."""
        return 1 if self.goal == "maximize" else -1


class Result(NamedTuple):
    """The end of a segment. `step` is the true one, after rounding up to a whole rollout."""

    step: int
    score: float | None


def standing(scores: list[float | None], sign: int) -> tuple[float, float]:
    """A key that sorts better seeds higher.

    A seed with no score counts as worse than any other, or settings that crash their bad seeds would look good.
    Where that leaves no IQM, the scores that do exist break the tie.
    """
    known = [sign * score for score in scores if score is not None]
    if not known:
        return -math.inf, -math.inf
    return iqm(known + [-math.inf] * (len(scores) - len(known))), iqm(known)


@dataclass(slots=True, eq=False)
class Configuration:
    """One choice of the searched settings, over its seeds."""

    name: str
    parameters: dict[str, Any]
    comparison_group: ComparisonGroup
    steps: int
    parent: Configuration | None = field(default=None, repr=False)
    born: int = 0
    """The step at which it was copied from `parent`."""
    replaces: str | None = None
    passed: int = 0
    """The last rung or round that it may train past."""
    stopped: bool = False
    error: str | None = None
    runs: list[Run] = field(default_factory=list, repr=False)
    fresh_runs: list[Run] = field(default_factory=list, repr=False)
    """The runs that confirm it."""

    def arrived(self, until: int) -> bool:
        """Whether each of its seeds has reached `until` or failed."""
        return all(run.failed or run.reached >= until for run in self.runs)

    def scored(self, until: int) -> bool:
        """Whether any of its seeds has a score at `until`."""
        return any(run.score_at(until) is not None for run in self.runs)

    def standing(self, until: int) -> tuple[float, float]:
        """Its rank at `until`. A seed that was added later, and is still on its way there, is left out."""
        scores = [run.score_at(until) for run in self.runs if run.failed or until in run.results]
        return standing(scores, self.comparison_group.sign)


@dataclass(slots=True, eq=False)
class Run:
    """One seed of one configuration."""

    name: str
    configuration: Configuration = field(repr=False)
    seed: int
    fresh: bool = False
    """Whether it confirms its configuration, and so took no part in the search."""
    parent: Run | None = field(default=None, repr=False)
    reached: int = 0
    """The `until` of its last complete segment."""
    target: int = 0
    """How far it may train before the search decides again."""
    step: int = 0
    results: dict[int, Result] = field(default_factory=dict)
    segment: Started | None = None
    tries: int = 0
    failures: int = 0
    disruptions: int = 0
    losses: int = 0
    stalls: int = 0
    """Disruptions in a row that came before any progress."""
    not_before: float = 0.0
    failed: bool = False
    invalid: bool = False
    """Whether its last failure was bad input, which no retry can mend."""
    error: str | None = None
    filmed: bool = False

    def score_at(self, until: int) -> float | None:
        """Its score at the end of the segment that ran until `until`."""
        return self.results[until].score if until in self.results else None

    @property
    def score(self) -> float | None:
        """Its score at the end of its last complete segment."""
        return self.score_at(self.reached)

    @property
    def phase(self) -> Phase:
        """`paused` waits at a rung or round for others, and `retrying` follows a failure or a disruption."""
        if self.segment:
            return "running"
        if self.failed:
            return "failed"
        if self.reached >= self.configuration.steps:
            return "complete"
        if self.configuration.stopped and not self.fresh:
            return "stopped"
        if self.reached >= self.target:
            return "paused"
        return "retrying" if self.not_before else "pending"
