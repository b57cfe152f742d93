from seedpod_core.orders import Outcome
from seedpod_core.spec.pods import RetrySpec
from seedpod_operator.workloads.job_series import JobSeries
from seedpod_operator.workloads.reasons import Reason
from seedpod_operator.workloads.termination import Termination
from tests.operator.objects import NOW


def test_a_series_backs_off_and_gives_up_but_not_for_disruptions():
    retries = RetrySpec(failures=2)
    series = JobSeries()
    waits = []
    for status in ("interrupted", "failed", "interrupted", "failed", "failed"):
        assert not series.given_up
        series = series.after(Termination(Reason.CRASHED, Outcome(status=status)), retries, NOW)
        waits.append(series.next_due_at(retries) - NOW)
    assert (waits, series.given_up, series.ended) == ([0, 10, 10, 20, 40], True, 5)
    assert not series.with_failures_reset().given_up
