import pytest

from seedpod.cluster import polling
from seedpod_core.errors import SeedpodError
from seedpod_operator.client import ApiError


def fetching(*answers):
    """A function that returns each answer in turn. A number is raised as an ApiError with that status."""
    remaining = iter(answers)

    def fetch():
        answer = next(remaining)
        if isinstance(answer, int):
            raise ApiError(answer, f"status {answer}")
        return answer

    return fetch


def test_waiting_outlasts_a_restart_of_the_api_server_but_not_a_refusal(monkeypatch):
    monkeypatch.setattr(polling, "POLL_SECONDS", 0)
    seen = polling.poll(fetching("before", 0, 503, 403, 429, "after", 403), "It", None)
    assert [next(seen), next(seen)] == ["before", "after"]
    with pytest.raises(ApiError, match="403"):
        next(seen)


def test_a_timeout_says_that_the_study_goes_on():
    with pytest.raises(SeedpodError, match="goes on"):
        list(polling.poll(fetching("once"), "It", 0))
