"""A study's runs as its status shows them. The size of this does not grow with the study."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

from seedpod_core.planner import LedgerState, Run, study_size
from seedpod_operator.builders.names import Reason
from seedpod_operator.status.models import LISTED_RUNS, RunCounts, RunStatus
from seedpod_operator.workloads.diagnosis import Problem
from seedpod_operator.workloads.termination import reason_in

_ORDER = ("running", "retrying", "failed", "complete", "stopped", "paused", "pending")
_STATES = {"pending": "Waiting", "complete": "Succeeded"}
_FRUITLESS = 3  # disruptions in a row, with no progress between them, that look like more than bad luck


@dataclass(frozen=True)
class Tally:
    """Everything that takes a look at every run, so that it is done once per change of the ledger."""

    counts: RunCounts
    listed: list[Run]
    best: Run | None
    failed: Run | None
    troubled: Run | None
    """A run that has failed, or keeps being disrupted, and will be tried again."""

    @classmethod
    def of(cls, state: LedgerState) -> "Tally":
        by_phase: dict[str, list[Run]] = {phase: [] for phase in _ORDER}
        for run in state.runs.values():
            by_phase[run.phase].append(run)
        sizes = Counter({phase: len(runs) for phase, runs in by_phase.items()})
        total = study_size(state).runs
        running = sizes["running"] + sizes["retrying"]
        counts = RunCounts(
            total=total,
            waiting=total - running - sizes["complete"] - sizes["stopped"] - sizes["failed"],
            running=running,
            succeeded=sizes["complete"],
            stopped=sizes["stopped"],
            failed=sizes["failed"],
        )
        listed = list(islice((run for runs in by_phase.values() for run in runs), LISTED_RUNS))
        troubled = (run for run in by_phase["retrying"] + by_phase["running"] if _trouble(run))
        return cls(
            counts, listed, _best(by_phase["complete"]), next(iter(by_phase["failed"]), None), next(troubled, None)
        )

    @property
    def progress(self) -> str:
        return f"{self.counts.succeeded + self.counts.stopped + self.counts.failed}/{self.counts.total}"


def _best(complete: list[Run]) -> Run | None:
    """None where scores cannot be compared: across tasks, objectives or steps."""
    scored = [run for run in complete if run.score is not None]
    if len({(run.configuration.comparison_group, run.reached) for run in scored}) != 1:
        return None
    return max(scored, key=lambda run: run.configuration.comparison_group.sign * (run.score or 0))


def _trouble(run: Run) -> bool:
    return bool(run.error) and (reason_in(run.error) != Reason.DISRUPTED or run.stalls >= _FRUITLESS)


def as_problem(run: Run) -> Problem:
    """A run's last error."""
    return Problem(reason_in(run.error) or Reason.CRASHED, f"{run.name}: {run.error}")


def run_status(run: Run, workloads: Mapping[str, str], problems: Mapping[str, Problem], suspended: bool) -> RunStatus:
    """`workloads` and `problems` are by run."""
    problem = problems.get(run.name)
    state = _STATES.get(run.phase, run.phase.title())
    if suspended and run.phase == "retrying":
        state = "Suspended"
    elif problem and not suspended:
        state = "Starting"
    return RunStatus(
        name=run.name,
        state=state,
        step=run.step,
        score=run.score,
        failures=run.failures,
        disruptions=run.disruptions,
        workload=workloads.get(run.name),
        message=problem.message if problem and problem.reason != Reason.STARTING else run.error,
    )
