"""What a running study tells whoever is watching."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from seedpod_core.orders import Progress
from seedpod_core.planner import Entry, LedgerState, Phase, Run, entries, study_size


@dataclass(frozen=True)
class RunProgress:
    """Where one run stands. `score` is that of its latest evaluation."""

    name: str
    configuration: str
    phase: Phase
    step: int
    steps: int
    score: float | None
    steps_per_second: float


@dataclass(frozen=True)
class StudyProgress:
    """Where a study stands."""

    name: str
    total: int
    """How many runs there will be. `runs` holds those that exist so far."""
    runs: list[RunProgress]
    news: list[str]
    """What happened since the last report, a line each."""


def tally(progress: StudyProgress) -> str:
    """The study's name, and how many of its runs are in each phase."""
    counts = Counter(run.phase for run in progress.runs) + Counter(pending=progress.total - len(progress.runs))
    return f"{progress.name}: {', '.join(f'{count} {phase}' for phase, count in counts.items())}"


def _run_progress(run: Run, live: Progress | None) -> RunProgress:
    return RunProgress(
        name=run.name,
        configuration=run.configuration.name,
        phase=run.phase,
        step=live.step if live else run.step,
        steps=run.configuration.steps,
        score=live.score if live and live.score is not None else run.score,
        steps_per_second=live.steps_per_second if live else 0.0,
    )


def snapshot(name: str, state: LedgerState, live: Mapping[str, Progress], news: list[str]) -> StudyProgress:
    """The ledger's state, with the latest word from each running job."""
    runs = [_run_progress(run, live.get(run.name)) for run in state.runs.values()]
    return StudyProgress(name, study_size(state).runs, runs, news)


def _ending(entry: entries.Ended, run: Run) -> str:
    if entry.status == "complete":
        score = "no score" if entry.score is None else f"score {entry.score:.5g}"
        return f"{run.name}: {score} at step {entry.step:,}"
    if entry.status == "interrupted":
        return f"{run.name}: interrupted"
    return f"{run.name}: failed{'' if run.failed else ', and will be tried again'}: {run.error}"


def describe(entry: Entry, state: LedgerState) -> str | None:
    """An entry in words, if it is news to a user."""
    match entry:
        case entries.Ended():
            return _ending(entry, state.runs[entry.run])
        case entries.Proposed(error=str()):
            return f"{entry.name}: failed: {entry.error}"
        case entries.Proposed(parent=str()):
            return f"{entry.replaces} gives way to {entry.name}, a copy of {entry.parent} at step {entry.step:,}"
        case entries.Stopped():
            return f"{entry.name}: stopped early"
        case entries.Confirming():
            return f"{entry.name}: training again on {len(entry.seeds)} fresh seeds"
        case entries.RenderStarted():
            return f"making videos of {', '.join(entry.runs)}"
        case entries.RenderEnded(error=str()):
            return f"videos failed: {entry.error}"
    return None
