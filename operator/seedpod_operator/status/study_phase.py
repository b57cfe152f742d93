"""A study's phase, and the sentence that explains it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from seedpod_core.planner import LedgerState
from seedpod_core.video_failures import describe_failed_videos
from seedpod_operator.status.conditions import PhaseReport
from seedpod_operator.status.models import RunCounts
from seedpod_operator.status.summary import RunsSummary, last_error_of
from seedpod_operator.workloads.diagnosis import Problem
from seedpod_operator.workloads.reasons import Reason


@dataclass(frozen=True)
class StudyObservation:
    """All that a study's phase depends on."""

    state: LedgerState
    summary: RunsSummary | None
    """None until the output is claimed."""
    suspend: bool
    """Whether the spec asks for suspension."""
    has_working_pods: bool
    """Whether a pod still trains or renders."""
    start_problems: Mapping[str, Problem]
    """For each child that has not started, by what users call it. A run's workload goes by the run's name."""
    needs_ledger_job: bool
    ledger_job_failure: Problem | None
    ledger_jobs_given_up: bool
    refused_edit: Problem | None

    @property
    def queued(self) -> dict[str, Problem]:
        """Those of `start_problems` that wait for a queue to admit them."""
        return {name: problem for name, problem in self.start_problems.items() if problem.reason == Reason.QUEUED}

    @property
    def counts(self) -> RunCounts:
        """The ledger's counts, in which a run that is queued has started, with such runs as waiting."""
        counts = self.summary.counts if self.summary else RunCounts()
        queued = len(self.queued.keys() & self.state.segments.keys())
        return counts.model_copy(update={"waiting": counts.waiting + queued, "running": counts.running - queued})


def study_phase(seen: StudyObservation) -> PhaseReport:
    """A study goes on despite a refused edit. With nothing left to do, it is Invalid."""
    report = _phase_of_work(seen)
    if seen.refused_edit is None:
        return report
    if report.phase in ("Succeeded", "Failed"):
        return PhaseReport.invalid(seen.refused_edit.reason, seen.refused_edit.message)
    return replace(report, refusal=seen.refused_edit)


def _phase_of_work(seen: StudyObservation) -> PhaseReport:
    state = seen.state
    summary = seen.summary
    failure = seen.ledger_job_failure
    if failure and seen.ledger_jobs_given_up:
        if failure.reason == Reason.OUTPUT_REFUSED and summary is None:
            return PhaseReport.invalid(failure.reason, failure.message)
        return PhaseReport("Failed", failure.reason, f"The ledger job failed. {failure.message}")
    if summary and state.finished and not seen.needs_ledger_job:
        return _finished(state, summary)
    if summary and seen.suspend and not state.finished:
        if seen.has_working_pods or state.segments:
            return PhaseReport("Running", Reason.SUSPENDING, "The runs are saving their checkpoints.")
        return PhaseReport("Suspended", Reason.SUSPENDED, f"Suspended, with {summary.progress} runs ended.")

    stall = _start_fault(seen.start_problems) or failure or _error_awaiting_retry(seen)
    if stall:
        return PhaseReport("Stalled", stall.reason, stall.message)
    if seen.queued and not seen.counts.running and not seen.has_working_pods:
        return _waiting_for_queue(seen)
    if summary is None:
        return PhaseReport("Pending", Reason.STARTING, "Claiming the output.")
    if state.finished:
        return PhaseReport("Running", Reason.PROGRESSING, "Storing the ledger.")
    return PhaseReport("Running", Reason.PROGRESSING, _progress_message(seen, summary))


def _finished(state: LedgerState, summary: RunsSummary) -> PhaseReport:
    counts = summary.counts
    if summary.first_failed:
        message = f"{counts.failed} of {counts.total} runs failed. {last_error_of(summary.first_failed).message}"
        return PhaseReport("Failed", Reason.RUNS_FAILED, message)
    message = f"{counts.succeeded} of {counts.total} runs trained to the end."
    if state.render_errors:
        # The results stand without videos, as they do in `seedpod run`.
        return PhaseReport(
            "Succeeded", Reason.RENDER_FAILED, f"{message} {describe_failed_videos(state.render_errors)}"
        )
    return PhaseReport("Succeeded", Reason.SUCCEEDED, message)


def _waiting_for_queue(seen: StudyObservation) -> PhaseReport:
    progress = f"{seen.summary.progress} runs ended. " if seen.summary else ""
    subjects = list(seen.queued)
    return PhaseReport("Pending", Reason.QUEUED, f"{progress}{_first_of(subjects)}: {seen.queued[subjects[0]].message}")


def _first_of(subjects: list[str]) -> str:
    return f"{subjects[0]} and {len(subjects) - 1} more" if len(subjects) > 1 else subjects[0]


def _start_fault(problems: Mapping[str, Problem]) -> Problem | None:
    """The first child that cannot start, with a count of the others."""
    subjects = [subject for subject, problem in problems.items() if problem.is_fault]
    if not subjects:
        return None
    first = problems[subjects[0]]
    return Problem(first.reason, f"{_first_of(subjects)} cannot start: {first.message}")


def _error_awaiting_retry(seen: StudyObservation) -> Problem | None:
    """The error of a struggling run, until the pods of its next attempt have started."""
    run = seen.summary.first_struggling if seen.summary else None
    if run is None:
        return None
    retry_has_started = run.segment and run.name not in seen.start_problems
    return None if retry_has_started else last_error_of(run)


def _progress_message(seen: StudyObservation, summary: RunsSummary) -> str:
    sentences = [f"{summary.progress} runs ended."]
    if seen.state.render_jobs and not seen.state.segments:
        sentences.append("Rendering videos.")
    else:
        sentences.append(f"{seen.counts.running} running.")
    if seen.queued:
        sentences.append(f"{len(seen.queued)} queued.")
    run_with_error = summary.first_struggling or summary.first_failed
    if run_with_error:
        sentences.append(last_error_of(run_with_error).message)
    return " ".join(sentences)
