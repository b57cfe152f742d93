"""The configurations and runs of a study. `LedgerState` keeps them up to date as entries arrive."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from seedpod_core.planner.entries import Redone, Started
from seedpod_core.statistics import iqm

Phase = Literal["pending", "running", "retrying", "paused", "complete", "stopped", "failed"]
RankKey = tuple[float, float, float]


class ComparisonGroup(NamedTuple):
    """What two configurations must have in common for their scores to be comparable."""

    task: str
    objective: str
    goal: str

    @property
    def sign(self) -> int:
        """Multiply a score by this, and higher is better."""
        return 1 if self.goal == "maximize" else -1


class SegmentResult(NamedTuple):
    """Where a segment ended, and its score. `step` is the segment's `until`, rounded up to a whole rollout."""

    step: int
    score: float | None


def signed_scores(scores: Sequence[float | None], sign: int) -> list[float]:
    """The seeds' scores, with higher always better. A failed seed, given as None, is worse than any score."""
    return [-math.inf if score is None else sign * score for score in scores]


def rank_key(scores: Sequence[float | None], sign: int) -> RankKey:
    """A sort key for a configuration, from the score of each of its seeds, or None if it failed. Higher is better.

    Every search and every report orders by this. First comes the interquartile mean (IQM) of `signed_scores`, then
    the smaller share of failed seeds, then the IQM of the rest. A failure never raises the first and always lowers
    the second, so settings cannot gain by crashing their bad seeds.
    """
    survivors = [sign * score for score in scores if score is not None]
    if not survivors:
        return -math.inf, 0.0, -math.inf
    return iqm(signed_scores(scores, sign)), len(survivors) / len(scores), iqm(survivors)


@dataclass(slots=True, eq=False)
class Configuration:
    """One choice of values for the searched settings, with a run for each seed."""

    name: str
    parameters: dict[str, Any]
    comparison_group: ComparisonGroup
    steps: int
    """How far it trains unless the search stops it."""
    run_prefix: str
    """A run's name is this and its seed."""
    parent: Configuration | None = field(default=None, repr=False)
    """In a population, the configuration that it is a copy of."""
    copied_at: int = 0
    """The step at which it was copied from `parent`."""
    replaces: str | None = None
    """In a population, the configuration that stopped to make room for it."""
    promoted_past: int = 0
    """The last decision step that the search has let it train beyond."""
    stopped: bool = False
    error: str | None = None
    """Why its values do not make a valid `train` block together."""
    runs: list[Run] = field(default_factory=list, repr=False)
    fresh_runs: list[Run] = field(default_factory=list, repr=False)
    """The runs that confirm it after the search, on seeds that the search did not use."""

    def has_reached(self, until: int) -> bool:
        """Whether each of its seeds has reached `until` or failed."""
        return all(run.failed or run.has_reached(until) for run in self.runs)

    def has_score_at(self, until: int) -> bool:
        """Whether any of its seeds has a score at `until`."""
        return any(run.score_at(until) is not None for run in self.runs)

    def rank_key_at(self, until: int) -> RankKey:
        """Its `rank_key` at `until`. A seed that failed later counts as failed here too.

        A seed that was added later, and has not got that far yet, is left out.
        """
        counted_runs = [run for run in self.runs if run.failed or until in run.results]
        scores = [None if run.failed else run.score_at(until) for run in counted_runs]
        return rank_key(scores, self.comparison_group.sign)


@dataclass(slots=True, eq=False)
class Run:
    """One seed of one configuration."""

    name: str
    configuration: Configuration = field(repr=False)
    seed: int
    fresh: bool = False
    """Whether it confirms its configuration, and so took no part in the search."""
    parent: Run | None = field(default=None, repr=False)
    """In a population, the run whose checkpoint it starts from."""
    reached: int = 0
    """The `until` of its last complete segment."""
    target: int = 0
    """How far it may train before the search decides again."""
    step: int = 0
    """The furthest step that any of its segments reported, complete or not."""
    results: dict[int, SegmentResult] = field(default_factory=dict)
    """Its complete segments, by their `until`."""
    segment: Started | None = None
    """The segment that has started and not yet ended."""
    segments_started: int = 0
    """How many segments it has started, retries included."""
    failures: int = 0
    """The program's own failures, which count against `retries.failures`."""
    disruptions: int = 0
    """Interruptions from outside, such as evictions."""
    lost_outcomes: int = 0
    """Jobs since its last complete segment that ended without reporting an outcome."""
    disruptions_without_progress: int = 0
    """Disruptions in a row that came before any progress."""
    not_before: float = 0.0
    """The time at which its back-off ends, or 0 unless it is to be retried."""
    failed: bool = False
    invalid: bool = False
    """Whether its last failure was bad input, which no retry can fix."""
    error: str | None = None
    final_video_started: bool = False
    """Whether a render job has taken on the video of the finished run."""
    redos: list[Redone] = field(default_factory=list)
    """Its earlier trainings, which the user has had set aside."""
    resets: int = 0
    """How often it has been trained again because its files were gone."""

    def has_reached(self, until: int) -> bool:
        """Whether it has trained that far. Even step 0 takes a segment, which clones the demonstrations."""
        return self.reached >= until if until else bool(self.results)

    def score_at(self, until: int) -> float | None:
        """Its score at the end of the segment that ran until `until`."""
        return self.results[until].score if until in self.results else None

    @property
    def score(self) -> float | None:
        """Its score at the end of its last complete segment."""
        return self.score_at(self.reached)

    @property
    def inherited_steps(self) -> int:
        """The step of the parent's checkpoint that it starts from, or 0 if it has no parent."""
        return self.parent.results[self.configuration.copied_at].step if self.parent else 0

    @property
    def stopped_by_search(self) -> bool:
        """Whether the search has dropped its configuration. That does not affect a fresh run."""
        return self.configuration.stopped and not self.fresh

    @property
    def phase(self) -> Phase:
        """A `paused` run waits at a decision step for others, and `retrying` follows a failure or a disruption."""
        if self.segment:
            return "running"
        if self.failed:
            return "failed"
        if self.has_reached(self.configuration.steps):
            return "complete"
        if self.stopped_by_search:
            return "stopped"
        if self.has_reached(self.target):
            return "paused"
        return "retrying" if self.not_before else "pending"


def group_comparable(configurations: Iterable[Configuration]) -> list[list[Configuration]]:
    """`configurations`, split into one list for each comparison group. Their order is kept."""
    groups: dict[ComparisonGroup, list[Configuration]] = defaultdict(list)
    for configuration in configurations:
        groups[configuration.comparison_group].append(configuration)
    return list(groups.values())


def best_first(configurations: Iterable[Configuration], until: int) -> list[Configuration]:
    """Those that have a score at `until`, from the best to the worst."""
    scored = [configuration for configuration in configurations if configuration.has_score_at(until)]
    return sorted(scored, key=lambda configuration: configuration.rank_key_at(until), reverse=True)
