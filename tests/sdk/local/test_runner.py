import pytest

from seedpod.local.runner import max_parallel_jobs
from tests.core.planner.simulation import study


@pytest.mark.parametrize(
    ("cores", "fields", "expected"),
    [(2, {}, 2), (2, {"parallelism": 8}, 2), (2, {"parallelism": 1}, 1), (2, {"train": {"workers": 4}}, 1)],
)
def test_jobs_stay_within_the_cpu_quota(monkeypatch, cores, fields, expected):
    monkeypatch.setattr("seedpod.local.runner.cpu_quota", lambda: cores)
    assert max_parallel_jobs(study(**fields)) == expected
