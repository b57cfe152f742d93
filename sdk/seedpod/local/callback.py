"""The argument of `seedpod.run`'s `on_progress`: a `StudyState` under the field names that this callback promises.

Nothing in seedpod reads these classes.
"""

from dataclasses import dataclass

from seedpod.progress.state import RunState, StudyState, phase_of
from seedpod_core.planner import Phase


@dataclass(frozen=True)
class RunProgress:
    """How far one run is. `score` is that of its latest evaluation."""

    name: str
    configuration: str
    phase: Phase
    step: int
    steps: int
    score: float | None
    steps_per_second: float


@dataclass(frozen=True)
class StudyProgress:
    """How far a study is."""

    name: str
    total: int
    """How many runs there will be. `runs` holds those that exist so far."""
    runs: list[RunProgress]
    news: list[str]
    """What happened since the last report, a line each."""


def callback_argument(study: StudyState) -> StudyProgress:
    runs = [_run_progress(run) for run in study.runs]
    return StudyProgress(study.name, study.counts.total, runs, study.news)


def _run_progress(run: RunState) -> RunProgress:
    return RunProgress(
        name=run.name,
        configuration=run.configuration,
        phase=phase_of(run),
        step=run.step,
        steps=run.steps or 0,
        score=run.score,
        steps_per_second=run.steps_per_second or 0.0,
    )
