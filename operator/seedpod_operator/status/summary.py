"""A study's runs as its status shows them. The size of this does not grow with the study."""

from dataclasses import dataclass
from itertools import chain, islice
from typing import Self

from seedpod_core.planner import LedgerState, Run, study_size
from seedpod_operator.status.models import LISTED_RUNS, RunCounts, RunStatus
from seedpod_operator.workloads.diagnosis import Problem
from seedpod_operator.workloads.reasons import Reason, reason_of_error

_LISTING_ORDER = ("running", "retrying", "failed", "complete", "stopped", "paused", "pending")
_STATE_NAMES = {"pending": "Waiting", "complete": "Succeeded"}  # the other phases are only capitalised
_SUSPICIOUS_DISRUPTIONS = 3  # in a row, with no progress between them, look like more than bad luck


@dataclass(frozen=True)
class RunsSummary:
    """Everything that takes a look at every run, so that it is done once per change of the ledger."""

    counts: RunCounts
    listed: list[Run]
    best: Run | None
    first_failed: Run | None
    first_struggling: Run | None
    """A run that has crashed, or keeps being disrupted, and has attempts left."""

    @classmethod
    def of(cls, state: LedgerState) -> Self:
        by_phase: dict[str, list[Run]] = {phase: [] for phase in _LISTING_ORDER}
        for run in state.runs.values():
            by_phase[run.phase].append(run)

        active = by_phase["retrying"] + by_phase["running"]
        total = study_size(state).runs
        succeeded = len(by_phase["complete"])
        stopped = len(by_phase["stopped"])
        failed = len(by_phase["failed"])
        waiting = total - len(active) - succeeded - stopped - failed
        return cls(
            counts=RunCounts(
                total=total, waiting=waiting, running=len(active), succeeded=succeeded, stopped=stopped, failed=failed
            ),
            listed=list(islice(chain.from_iterable(by_phase.values()), LISTED_RUNS)),
            best=_best_run(by_phase["complete"]),
            first_failed=next(iter(by_phase["failed"]), None),
            first_struggling=next(filter(_is_struggling, active), None),
        )

    @property
    def progress(self) -> str:
        """Runs that have ended, out of all, as `3/8`."""
        ended = self.counts.succeeded + self.counts.stopped + self.counts.failed
        return f"{ended}/{self.counts.total}"


class SummaryCache:
    """The summary of one study's ledger, made again only when that has grown or was loaded afresh."""

    def __init__(self) -> None:
        self._state: LedgerState | None = None
        self._length = 0
        self._summary: RunsSummary | None = None

    def get(self, state: LedgerState) -> RunsSummary | None:
        """None while the ledger is empty."""
        if state is not self._state or state.entry_count != self._length:
            self._summary = RunsSummary.of(state) if state.entry_count else None
            self._state = state
            self._length = state.entry_count
        return self._summary


def _best_run(complete: list[Run]) -> Run | None:
    """None where scores cannot be compared: across tasks, objectives or steps."""
    scored = [run for run in complete if run.score is not None]
    groups = {(run.configuration.comparison_group, run.reached) for run in scored}
    if len(groups) != 1:
        return None
    return max(scored, key=lambda run: run.configuration.comparison_group.sign * (run.score or 0))


def _is_struggling(run: Run) -> bool:
    if reason_of_error(run.error) == Reason.DISRUPTED:
        return run.disruptions_without_progress >= _SUSPICIOUS_DISRUPTIONS
    return bool(run.error)


def last_error_of(run: Run) -> Problem:
    return Problem(reason_of_error(run.error) or Reason.CRASHED, f"{run.name}: {run.error}")


def run_status(
    run: Run, workload: str | None = None, start_problem: Problem | None = None, suspended: bool = False
) -> RunStatus:
    """One row of `status.runs`. `suspended` is whether the study is."""
    if suspended and run.phase == "retrying":
        state = "Suspended"
    elif start_problem and not suspended:
        state = "Waiting" if start_problem.reason == Reason.QUEUED else "Starting"
    else:
        state = _STATE_NAMES.get(run.phase, run.phase.title())

    message = run.error
    if start_problem and start_problem.reason != Reason.STARTING:
        message = start_problem.message
    return RunStatus(
        name=run.name,
        state=state,
        step=run.step,
        score=run.score,
        failures=run.failures,
        disruptions=run.disruptions,
        workload=workload,
        message=message,
    )
