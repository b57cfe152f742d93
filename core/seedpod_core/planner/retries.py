"""Whether and when a run is tried again after a segment that did not complete."""

from seedpod_core.planner.configurations import Run
from seedpod_core.planner.entries import Ended
from seedpod_core.spec.pods import RetrySpec, backoff

_MAX_LOST_OUTCOMES = 3
_STALLS_BEFORE_BACKOFF = 3


def record_unfinished_segment(run: Run, entry: Ended, retries: RetrySpec) -> None:
    """Count the disruption, lost outcome or failure. Then fail the run, or set the time of its next try."""
    if entry.status == "interrupted":
        made_progress = entry.step > run.step
        run.disruptions += 1
        run.disruptions_without_progress = 0 if made_progress else run.disruptions_without_progress + 1
        run.error = entry.error
        backoff_count = run.disruptions_without_progress - _STALLS_BEFORE_BACKOFF
    elif entry.status == "lost":
        run.lost_outcomes += 1
        run.failed = run.lost_outcomes > _MAX_LOST_OUTCOMES
        run.error = "The job ended without reporting its outcome."
        backoff_count = 0
    else:
        run.failures += 1
        run.failed = entry.status == "invalid" or run.failures > retries.failures
        run.error = entry.error
        backoff_count = run.failures
    run.not_before = entry.at + backoff(retries, backoff_count)


def reset_retries(run: Run) -> None:
    """Let a run start again at once, with all of its retries."""
    run.failed = False
    run.failures = 0
    run.lost_outcomes = 0
    run.disruptions_without_progress = 0
    run.not_before = 0.0
