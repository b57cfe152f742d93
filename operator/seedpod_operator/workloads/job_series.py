"""Retries of the jobs that the planner knows nothing of: those of the ledger and of a Render."""

from typing import Self

from seedpod_core.spec.base import Model
from seedpod_core.spec.pods import RetrySpec, backoff
from seedpod_operator.builders.names import Reason
from seedpod_operator.workloads.termination import Verdict
from seedpod_operator.workloads.workload import seconds_of, timestamp_of


class Tries(Model):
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

    def after(self, verdict: Verdict, retries: RetrySpec, now: float, may_give_up: bool = True) -> Self:
        status = verdict.outcome.status
        failures = 0 if verdict.reason == Reason.FINISHED else self.failures + (status != "interrupted")
        return type(self)(
            ended=self.ended + 1,
            ended_at=timestamp_of(now),
            failures=failures,
            error=verdict.outcome.error,
            given_up=may_give_up and (status == "invalid" or failures > retries.failures),
        )

    def forgiven(self) -> Self:
        return type(self)(ended=self.ended, ended_at=self.ended_at)

    def due_at(self, retries: RetrySpec, pause: float = 0) -> float:
        """When the next may start: after the back-off, and at least `pause` seconds after the last."""
        return seconds_of(self.ended_at) + max(pause, backoff(retries, self.failures)) if self.ended_at else 0
