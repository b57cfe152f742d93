"""Retries of the jobs that the planner knows nothing of: those of the ledger and of a Render."""

from typing import Self

from seedpod_core.spec.base import Model
from seedpod_core.spec.pods import RetrySpec, backoff
from seedpod_operator.kube.objects import format_timestamp, parse_timestamp
from seedpod_operator.workloads.termination import Termination


# This is stored in a status, so its fields and their docstrings are part of the CRDs.
class JobSeries(Model):
    """A series of jobs, one at a time."""

    ended: int = 0
    """How many have ended. The next one's name comes from this."""
    ended_at: str | None = None
    """When the last one ended."""
    failures: int = 0
    """Failures since the last success. Disruptions do not count."""
    error: str | None = None
    """Why the last one did not succeed."""
    given_up: bool = False
    """Whether there will be no more until the spec is edited."""

    def after(self, termination: Termination, retries: RetrySpec, now: float, may_give_up: bool = True) -> Self:
        """The series once its current job has ended in that way."""
        outcome = termination.outcome
        if termination.succeeded:
            failures = 0
        elif outcome.status == "interrupted":
            failures = self.failures
        else:
            failures = self.failures + 1
        is_hopeless = outcome.status == "invalid" or failures > retries.failures
        return type(self)(
            ended=self.ended + 1,
            ended_at=format_timestamp(now),
            failures=failures,
            error=outcome.error,
            given_up=may_give_up and is_hopeless,
        )

    def with_failures_reset(self) -> Self:
        """The series after an edit of the spec, which may have removed the cause of its failures."""
        return type(self)(ended=self.ended, ended_at=self.ended_at)

    def next_due_at(self, retries: RetrySpec, pause: float = 0) -> float:
        """When the next may start: after the back-off, and at least `pause` seconds after the last."""
        if not self.ended_at:
            return 0
        return parse_timestamp(self.ended_at) + max(pause, backoff(retries, self.failures))
