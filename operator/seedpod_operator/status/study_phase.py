"""Where a study stands, in one phase and one sentence."""

from collections.abc import Mapping

from seedpod_core.planner import LedgerState
from seedpod_operator.builders.names import Reason
from seedpod_operator.ledger.output_copy import Uploads
from seedpod_operator.status.conditions import Standing
from seedpod_operator.status.summary import Tally, as_problem
from seedpod_operator.workloads.diagnosis import Problem


def _fault(problems: Mapping[str, Problem]) -> Problem | None:
    faults = [(subject, problem) for subject, problem in problems.items() if problem.is_fault]
    if not faults:
        return None
    (subject, problem), more = faults[0], len(faults) - 1
    return Problem(problem.reason, f"{subject}{f' and {more} more' if more else ''} cannot start: {problem.message}")


def _finished(state: LedgerState, tally: Tally) -> Standing:
    counts = tally.counts
    if tally.failed:
        message = f"{counts.failed} of {counts.total} runs failed. {as_problem(tally.failed).message}"
        return Standing("Failed", Reason.RUNS_FAILED, message)
    message = f"{counts.succeeded} of {counts.total} runs trained to the end."
    for run, error in state.render_errors.items():
        return Standing("Failed", Reason.RENDER_FAILED, f"{message} The video of {run} failed: {error}")
    return Standing("Succeeded", Reason.SUCCEEDED, message)


def standing_of(uploads: Uploads, tally: Tally | None, problems: Mapping[str, Problem], busy: bool) -> Standing:
    """`problems` has each child that has not started, by what users call it. `busy` is whether a pod still works."""
    state, failure = uploads.ledger.state, uploads.failure()
    if failure and uploads.tries.given_up:
        if failure.reason == Reason.OUTPUT_REFUSED and tally is None:
            return Standing.invalid(failure.reason, failure.message)
        return Standing("Failed", failure.reason, f"The ledger job failed. {failure.message}")
    if tally and state.finished and not uploads.is_behind:
        return _finished(state, tally)
    if tally and uploads.spec.suspend and not state.finished:
        if busy or state.segments:
            return Standing("Running", Reason.SUSPENDING, "The runs are saving their checkpoints.")
        return Standing("Suspended", Reason.SUSPENDED, f"Suspended, with {tally.progress} runs ended.")
    trouble = as_problem(tally.troubled) if tally and tally.troubled else None
    retry_runs = tally and tally.troubled and tally.troubled.segment and tally.troubled.name not in problems
    if stall := _fault(problems) or failure or (None if retry_runs else trouble):
        return Standing("Stalled", stall.reason, stall.message)
    if tally is None:
        return Standing("Pending", Reason.STARTING, "Claiming the output.")
    if state.finished:
        return Standing("Running", Reason.PROGRESSING, "Storing the ledger.")
    doing = "Rendering videos." if state.render_jobs and not state.segments else f"{tally.counts.running} running."
    queued = sum(problem.reason == Reason.QUEUED for problem in problems.values())
    last_error = trouble or (as_problem(tally.failed) if tally.failed else None)
    notes = [f"{tally.progress} runs ended.", doing, queued and f"{queued} queued.", last_error and last_error.message]
    return Standing("Running", Reason.PROGRESSING, " ".join(note for note in notes if note))
