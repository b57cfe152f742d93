"""Which runs a Render's next job gets: each run in order, and then once more those whose video failed.

This follows from the status alone, so the status that a job was started from also tells which runs it had.
"""

from collections.abc import Sequence

from seedpod_core.orders import RUNS_PER_RENDER, VideoFailure
from seedpod_operator.status.models import LISTED_RUNS, FailedVideo, RenderStatus


def next_batch(status: RenderStatus) -> list[str]:
    """The runs of the job that is running or due. It is empty when nothing is left to try."""
    return _untried_runs(status) or [status.failed[position].run for position in _positions_to_retry(status)]


def after_batch(status: RenderStatus, failures: Sequence[VideoFailure]) -> RenderStatus:
    """The status once a job has tried every run of `next_batch(status)`."""
    batch = next_batch(status)
    retried = [] if _untried_runs(status) else _positions_to_retry(status)
    failed = [video for position, video in enumerate(status.failed) if position not in retried]
    for failure in failures:
        video = FailedVideo(
            run=batch[failure.index],
            error=failure.error if len(failed) < LISTED_RUNS else None,  # a resource's size is limited
            invalid=failure.invalid,
            given_up=failure.invalid or bool(retried),
        )
        failed.append(video)
    return status.model_copy(update={"rendered": status.rendered + len(batch) - len(failures), "failed": failed})


def with_retries_reset(status: RenderStatus) -> RenderStatus:
    """The status after an edit of the spec, which may have removed the cause of its failures."""
    failed = status.failed
    if status.phase == "Failed":  # otherwise a job may be running, whose batch must stay as it is
        failed = [video.model_copy(update={"given_up": False}) for video in failed]
    return status.model_copy(update={"failed": failed, "jobs": status.jobs.with_failures_reset()})


def _untried_runs(status: RenderStatus) -> list[str]:
    tried = status.rendered + len(status.failed)
    return status.runs[tried : tried + RUNS_PER_RENDER]


def _positions_to_retry(status: RenderStatus) -> list[int]:
    positions = [position for position, video in enumerate(status.failed) if not video.given_up]
    return positions[:RUNS_PER_RENDER]
