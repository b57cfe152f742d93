"""The objects inside `Results`: studies, configurations and runs. Users read them, so their attributes are public."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from seedpod.reports.formatting import counted, format_names
from seedpod_core.planner.configurations import ComparisonGroup, Phase
from seedpod_core.planner.entries import Redone
from seedpod_core.runs import Parent
from seedpod_core.statistics import UNBOUNDED, Bounds, interval, iqm

_MAX_NAMED_RUNS = 10


class Point(NamedTuple):
    """One evaluation. `seconds` is the run's wall time until then."""

    step: int
    seconds: float
    score: float


@dataclass
class RunResult:
    """One seed of one configuration."""

    name: str
    location: str
    seed: int
    phase: Phase
    fresh: bool = False
    """Whether it confirms its configuration, and so took no part in the search."""
    parent: str | None = None
    """In a population, the run whose checkpoint it went on from."""
    inherited: int = 0
    """The step of that checkpoint."""
    scores: dict[int, float | None] = field(default_factory=dict, repr=False)
    """The score at the end of each segment."""
    score: float | None = None
    """The score at its configuration's `steps`. A failed run has none, whatever it scored before."""
    trained: int = 0
    """The steps that it trained itself, without those of its parent."""
    error: str | None = None
    invalid: bool = False
    """Whether it failed on bad input, which no retry can fix."""
    collapsed: bool = False
    """Whether it ended having lost more than half of what it had learnt."""
    curve: list[Point] = field(default_factory=list, repr=False)
    videos: list[str] = field(default_factory=list, repr=False)
    step: int | None = None
    """The step of the checkpoint that earned `score`: its configuration's `steps`, rounded up to a whole rollout."""
    end_steps: dict[int, int] = field(default_factory=dict, repr=False)
    """For each key of `scores`, the step at which that segment really ended."""
    is_stored: bool = field(default=False, repr=False)
    """Whether `location` holds it."""
    started_from: Parent | None = field(default=None, repr=False)
    """The checkpoint of another run that it began with."""
    resumed_at: list[int] = field(default_factory=list, repr=False)
    """The steps at which it went on from a checkpoint of its own."""
    startup_seconds: dict[int, float] = field(default_factory=dict, repr=False)
    """The time that it spent on starting and compiling, by step."""
    lacks_objective: bool = field(default=False, repr=False)
    """Whether it has no score only because it never stored the metric that the report ranks by."""
    redos: list[Redone] = field(default_factory=list, repr=False)
    """The trainings of it that the user had set aside, each with its `reason`, `step`, `score` and `error`."""
    resets: int = field(default=0, repr=False)
    """How often it was trained again because its folder was gone."""
    notes: dict[str, str] = field(default_factory=dict, repr=False)
    """Why it may not have learnt, as far as its metrics show, by the name of each finding."""

    @property
    def redone(self) -> int:
        """How often it was trained again from its start."""
        return len(self.redos) + self.resets

    @property
    def ended_without_score(self) -> bool:
        """Whether it counts as a failed seed."""
        if self.phase == "complete" and not self.lacks_objective:
            return self.scores.get(max(self.scores, default=0)) is None
        return self.phase == "failed"

    @property
    def parent_location(self) -> str | None:
        """The folder or URL of `parent`, which is next to its own."""
        if not self.parent:
            return None
        runs_folder = self.location.rpartition("/")[0]
        return f"{runs_folder}/{self.parent}"


@dataclass(frozen=True)
class Summary:
    """Scores over seeds, with their interquartile mean and its 95% interval."""

    scores: list[float]
    iqm: float | None
    interval: tuple[float, float] | None
    failed: int = 0
    """How many more seeds failed. If any did, `iqm` and `interval` describe only the survivors."""

    @classmethod
    def of(cls, runs: list[RunResult], bounds: Bounds = UNBOUNDED) -> "Summary":
        """The summary of those `runs` that have a score. `bounds` are the lowest and highest possible score."""
        scores = [run.score for run in runs if run.score is not None]
        failed = sum(run.ended_without_score for run in runs)
        return cls(scores, iqm(scores) if scores else None, interval(scores, bounds=bounds), failed)


@dataclass
class ConfigResult:
    """One configuration over its seeds."""

    study: str
    name: str
    parameters: dict[str, Any]
    comparison_group: ComparisonGroup
    """Its task, objective and goal. Scores are compared only within one of these."""
    train: dict[str, Any] = field(repr=False)
    stopped: bool = False
    parent: str | None = None
    """In a population, the configuration that it was copied from at step `copied_at`."""
    copied_at: int = 0
    runs: list[RunResult] = field(default_factory=list, repr=False)
    label: str = ""
    """Its name, with its study's where several are compared."""
    rank: int = 0
    """Counts from 1 within its task."""
    steps: int = 0
    """The step at which `scores` were taken."""
    scores: list[float] = field(default_factory=list)
    """One for each seed of the search that has a score there."""
    iqm: float | None = None
    interval: tuple[float, float] | None = None
    confirmed: Summary | None = None
    """The same on fresh seeds."""
    best_beats: float | None = None
    """The chance that a seed of the best configuration beats a seed of this one. None unless at one `stage`."""
    behind: bool = False
    """Whether it trails the best by more than luck explains."""
    command: str = field(default="", repr=False)
    """The `seedpod train` command for its best seed."""
    failed: int = 0
    """How many seeds of the search failed. If any did, `iqm` and `interval` describe only the survivors."""
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    """`train`, with every setting that its algorithm reads spelled out."""

    @property
    def arena(self) -> ComparisonGroup:
        """Another name for `comparison_group`, which users' programs rely on."""
        return self.comparison_group

    @property
    def born(self) -> int:
        """Another name for `copied_at`, which users' programs rely on."""
        return self.copied_at

    @property
    def searched_runs(self) -> list[RunResult]:
        """Its runs, without the fresh ones that confirm it."""
        return [run for run in self.runs if not run.fresh]

    @property
    def fresh_runs(self) -> list[RunResult]:
        """The runs that confirm it."""
        return [run for run in self.runs if run.fresh]

    @property
    def trained_to_end(self) -> bool:
        """Whether its scores are from the end of its own `train.steps`."""
        return bool(self.scores) and self.steps >= self.train["steps"]

    @property
    def stage(self) -> float:
        """How far it got, for ordering. Configurations are compared only within one stage.

        All that trained to their own ends share the last stage, whatever their budgets.
        """
        if not self.scores:
            return -1
        return math.inf if self.trained_to_end else self.steps

    @property
    def best_run(self) -> RunResult | None:
        """Its highest-scoring seed: the policy to use, though not the score to quote."""
        scored = [run for run in self.runs if run.score is not None]
        return max(scored, key=lambda run: self.comparison_group.sign * (run.score or 0.0), default=None)

    @property
    def phase(self) -> str:
        """`stopped`, `failed` if every seed did, `complete`, or else `running`."""
        phases = {run.phase for run in self.runs}
        if self.stopped:
            return "stopped"
        if phases == {"failed"}:
            return "failed"
        return "complete" if phases <= {"complete", "failed"} else "running"

    @property
    def flags(self) -> list[str]:
        """What a reader must know before trusting its scores."""
        failed = sum(run.ended_without_score for run in self.runs)
        collapsed = sum(run.collapsed for run in self.runs)
        flags = []
        if self.phase in ("stopped", "running"):
            flags.append(self.phase)
        if failed:
            flags.append(f"{failed} failed")
        if collapsed:
            flags.append(f"{collapsed} collapsed")
        if redone := sum(run.redone > 0 for run in self.runs):
            flags.append(f"{redone} redone")
        return flags


def searched_keys(configs: Iterable[ConfigResult]) -> list[str]:
    """The dotted key of each setting that any of `configs` searched, in order."""
    return list(dict.fromkeys(key for config in configs for key in config.parameters))


def required_runs(configs: list[ConfigResult]) -> list[RunResult]:
    """The runs whose failure fails the study: all but those of configurations that the search stopped or replaced."""
    return [run for config in configs if not config.stopped for run in config.runs]


@dataclass
class StudyInfo:
    """One of the outputs in a report."""

    name: str
    location: str
    finished: bool
    expected_runs: int
    """How many runs it will have at its end."""
    settings: dict[str, Any] = field(repr=False)
    """By dotted key: the `train` block, the search, the code and the versions."""
    video_errors: dict[str, str] = field(default_factory=dict, repr=False)
    """The error of each run whose last video failed."""
    run_warnings: list[str] = field(default_factory=list, repr=False)
    """Whole sentences about anything amiss that reading its output found. Every form of the report shows them."""

    @property
    def warnings(self) -> list[str]:
        """`run_warnings`, and problems with the study as a whole."""
        runs_by_error: dict[str, list[str]] = {}
        for run, error in self.video_errors.items():
            runs_by_error.setdefault(error, []).append(run)
        warnings = list(self.run_warnings)
        for error, runs in runs_by_error.items():
            names = format_names(sorted(runs), _MAX_NAMED_RUNS)
            warnings.append(f"No video of {counted(len(runs), 'run')} of {self.name} ({names}): {error}")
        return warnings
