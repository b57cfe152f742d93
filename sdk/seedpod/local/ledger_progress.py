"""A local study's progress, read from its ledger: the append-only list of all that was planned and has happened."""

from collections import Counter
from collections.abc import Mapping

from seedpod.progress.state import STATE_OF_PHASE, RunState, StudyState, with_live_figures
from seedpod_core.orders import Progress
from seedpod_core.planner import Entry, LedgerState, Run, entries, study_size
from seedpod_core.video_failures import describe_failed_videos
from seedpod_operator.client import RunCounts


def study_state(
    name: str, output: str, ledger: LedgerState, live: Mapping[str, Progress], news: list[str]
) -> StudyState:
    """The study as its ledger has it, with the figures in `live` for the runs that are training."""
    counts = _count_runs(ledger)
    phase = "Running"
    if ledger.finished:
        phase = "Failed" if counts.failed else "Succeeded"
    return StudyState(
        name=name,
        namespace="",
        output=output,
        phase=phase,
        message=describe_failed_videos(ledger.render_errors) if ledger.finished and ledger.render_errors else "",
        finished=bool(ledger.finished),
        succeeded=phase == "Succeeded",
        counts=counts,
        runs=[_run_state(run, live.get(run.name)) for run in ledger.runs.values()],
        news=news,
    )


def _count_runs(ledger: LedgerState) -> RunCounts:
    phases = Counter(run.phase for run in ledger.runs.values())
    total = study_size(ledger).runs
    running = phases["running"] + phases["retrying"]
    ended = phases["complete"] + phases["stopped"] + phases["failed"]
    return RunCounts(
        total=total,
        waiting=total - running - ended,
        running=running,
        succeeded=phases["complete"],
        stopped=phases["stopped"],
        failed=phases["failed"],
    )


def _run_state(run: Run, live: Progress | None) -> RunState:
    state = RunState(
        name=run.name,
        configuration=run.configuration.name,
        state=STATE_OF_PHASE[run.phase],
        step=run.step,
        steps=run.configuration.steps,
        score=run.score,
    )
    return state if live is None else with_live_figures(state, live)


def news_line(entry: Entry, ledger: LedgerState) -> str | None:
    """A ledger entry in words, or None for one that a user need not hear of."""
    match entry:
        case entries.Ended():
            return _segment_ended_line(entry, ledger.runs[entry.run])
        case entries.Proposed(error=str()):
            return f"{entry.name}: failed: {entry.error}"
        case entries.Proposed(parent=str()):
            return f"{entry.replaces} gives way to {entry.name}, a copy of {entry.parent} at step {entry.step:,}"
        case entries.Stopped():
            return f"{entry.name}: stopped early"
        case entries.Redone():
            kept = f"redone/{entry.run}-{len(ledger.runs[entry.run].redos)}"
            return f"{entry.run}: training again from its start. The report will say so, and its files go to {kept}"
        case entries.Confirming():
            return f"{entry.name}: training again on {len(entry.seeds)} fresh seeds"
        case entries.RenderStarted():
            return f"making videos of {', '.join(entry.runs)}"
        case entries.RenderEnded(error=str()):
            return entry.error if entry.run_errors else f"videos failed: {entry.error}"
    return None


def _segment_ended_line(entry: entries.Ended, run: Run) -> str:
    if entry.status == "complete":
        score = "no score" if entry.score is None else f"score {entry.score:.5g}"
        return f"{run.name}: {score} at step {entry.step:,}"
    if entry.status == "interrupted":
        return f"{run.name}: interrupted"
    if run.failed:
        return f"{run.name}: failed: {run.error}"
    return f"{run.name}: failed, and will be tried again: {run.error}"
