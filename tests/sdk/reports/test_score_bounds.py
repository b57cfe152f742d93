"""An interval stays within the values that are possible."""

import pytest

from seedpod.reports import report
from seedpod.reports.formatting import format_interval
from tests.sdk.reports.outputs import stored

LENGTH = {"evaluation": {"objective": "length"}}


def report_of(folder, scores, **train):
    """The runs' earlier evaluations are close to their last, so they give no further sign of a limit."""
    return report(stored(folder, lambda run, step: scores[run.seed] * (0.9 + step / 90_000), seeds=3, train=train))


@pytest.mark.parametrize(
    ("scores", "train", "expected"),
    [
        ([0.9, 0.25, 0.95], {"evaluation": {"objective": "success"}}, (0, 1)),
        ([490.5, 20.5, 431], {"task": "cartpole"}, (0, 500)),
        ([71, 9, 75], {"task": "cartpole", "environment": {"maxEpisodeSteps": 77}}, (0, 77)),
        ([-491, -80.5, -431], {"task": "acrobot"}, (-500, 0)),
        ([190.5, 20.5, 181], LENGTH, (1, 200)),
        ([190.5, 20.5, 181], {"task": "my:Task", "environment": {"maxEpisodeSteps": 199}, **LENGTH}, (1, 199)),
        ([37.5, 37.5, 3], {"task": "my:Task"}, (0, 37.5)),
        ([200, 20.5, 181], {"task": "my:Task"}, (0, 200)),
    ],
)
def test_the_interval_ends_at_the_limits_of_the_score(tmp_path, scores, train, expected):
    assert report_of(tmp_path, scores, **train).best.interval == expected


def test_a_known_limit_is_dropped_once_a_score_passes_it(tmp_path):
    assert report_of(tmp_path, [990.5, 20.5, 431], task="cartpole").best.interval[1] > 1000


def test_seeds_that_all_score_the_same_have_no_interval(tmp_path):
    results = report_of(tmp_path, [500, 500, 500])
    assert results.best.interval is None
    assert "The score is 500 at 9k steps (3 seeds, too alike to give an interval)." in results.table()


def test_a_narrow_interval_shows_the_digits_in_which_its_ends_differ():
    assert format_interval((499.97, 500.0)) == "499.97 to 500"
