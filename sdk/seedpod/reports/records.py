"""The parts of a study's results."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from seedpod.reports.words import counted
from seedpod_core.planner.configurations import ComparisonGroup, Phase
from seedpod_core.statistics import interval, iqm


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
    """The score at its configuration's `steps`."""
    trained: int = 0
    """The steps that it trained itself, without those of its parent."""
    error: str | None = None
    invalid: bool = False
    collapsed: bool = False
    """Whether it ended having lost more than half of what it had learnt."""
    curve: list[Point] = field(default_factory=list, repr=False)
    videos: list[str] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class Summary:
    """Scores over seeds, with their interquartile mean and its 95% interval."""

    scores: list[float]
    iqm: float | None
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, runs: list[RunResult]) -> "Summary":
        scores = [run.score for run in runs if run.score is not None]
        return cls(scores, iqm(scores) if scores else None, interval(scores))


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
    """In a population, the configuration that it was copied from at step `born`."""
    born: int = 0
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
    """The chance that a seed of the best configuration beats a seed of this one. None unless at equal steps."""
    behind: bool = False
    """Whether it trails the best by more than luck explains."""
    command: str = field(default="", repr=False)
    """The `seedpod train` command for its best seed."""

    @property
    def searched_runs(self) -> list[RunResult]:
        return [run for run in self.runs if not run.fresh]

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
        counts = {
            "failed": sum(run.phase == "failed" for run in self.runs),
            "collapsed": sum(run.collapsed for run in self.runs),
        }
        flags = [self.phase] if self.phase in ("stopped", "running") else []
        return flags + [f"{count} {word}" for word, count in counts.items() if count]


def runs_that_count(configs: list[ConfigResult]) -> list[RunResult]:
    """Those whose failure fails the study. One that the search has stopped or replaced is only a finding."""
    return [run for config in configs if not config.stopped for run in config.runs]


@dataclass
class StudyInfo:
    """One of the outputs in a report."""

    name: str
    location: str
    finished: bool
    expected_runs: int
    settings: dict[str, Any] = field(repr=False)
    """By dotted key: the `train` block, the search, the code and the versions."""
    video_errors: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def warnings(self) -> list[str]:
        """What is amiss with the study as a whole."""
        errors = Counter(self.video_errors.values())
        warnings = [f"No video of {counted(count, 'run')} of {self.name}: {error}" for error, count in errors.items()]
        searches_code = any(isinstance(self.settings.get(key), dict) for key in ("task", "environment.wrappers"))
        if isinstance(self.settings.get("provenance.sourceHash"), list) and not searches_code:
            warnings.append(f"The environment's source changed during {self.name}, so its runs may not be comparable.")
        return warnings
