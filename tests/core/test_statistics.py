"""The statistics against SciPy and rliable, against cases worked on paper, and by simulation."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from seedpod_core.statistics import (
    UNBOUNDED,
    apparent_bounds,
    bootstrap_interval,
    differ_significantly,
    enough_seeds,
    interval,
    iqm,
    mann_whitney_p_value,
    performance_profile,
    probability_of_improvement,
    stratified_interval,
    student_interval,
)


def test_worked_cases():
    assert iqm([1, 2, 6]) == 3
    assert iqm([100, 1, 2, 4, -50]) == pytest.approx(7 / 3)
    # Mean 2, standard error 1/sqrt(3), and 4.303 from a table of Student's t with 2 degrees of freedom.
    assert interval([1, 2, 3]) == pytest.approx((2 - 2.484, 2 + 2.484), abs=1e-3)
    # Winsorised to 1 1 2 3 3, whose squares about the mean sum to 4. Three are kept, so the error is sqrt(4/6).
    assert student_interval([-9, 1, 2, 3, 50]) == pytest.approx((2 - 3.513, 2 + 3.513), abs=1e-3)
    assert interval([5]) is None
    assert probability_of_improvement([1, 3], [1, 2]) == (0.5 + 0 + 1 + 1) / 4


@pytest.mark.filterwarnings("ignore:Precision loss")
@pytest.mark.parametrize("seeds", [2, 3, 4, 5, 8, 10, 25])
def test_against_scipy(seeds):
    first, second = np.random.default_rng(seeds).normal(size=(2, seeds)).round(1)
    assert iqm(first.tolist()) == pytest.approx(stats.trim_mean(first, 0.25))
    statistic = stats.mannwhitneyu(first, second).statistic
    assert probability_of_improvement(first, second) == pytest.approx(statistic / seeds**2)
    # Yuen's test against a constant sample is the one-sample test, so each end of the interval lies at p = 5%.
    for end in student_interval(first.tolist()):
        assert stats.ttest_ind(first, [end] * seeds, equal_var=False, trim=0.25).pvalue == pytest.approx(0.05)


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_the_interval_covers_the_truth_and_is_not_needlessly_wide(seeds):
    samples = np.random.default_rng(0).normal(7, 3, size=(2000, seeds)).tolist()
    covered = np.mean([low <= 7 <= high for low, high in map(interval, samples)])
    assert 0.9 <= covered <= 0.985


def test_the_bootstrap_agrees_with_scipys():
    scores = np.random.default_rng(0).exponential(size=12)
    theirs = stats.bootstrap([scores], lambda x, axis: stats.trim_mean(x, 0.25, axis), method="percentile", rng=0)
    assert bootstrap_interval(scores.tolist()) == pytest.approx(tuple(theirs.confidence_interval), rel=0.1)


def test_one_failed_seed_in_five_is_not_trimmed_out_of_the_interval():
    assert student_interval([0, 100, 100, 100, 100]) == (100, 100)
    assert interval([0, 100, 100, 100, 100]) == (pytest.approx(100 / 3), 100)


def test_three_seeds_can_never_tell_and_four_can():
    assert not enough_seeds(3, 3) and enough_seeds(4, 4)
    assert not differ_significantly([101, 102, 103], [1, 2, 3])
    assert differ_significantly([101, 102, 103, 104], [1, 2, 3, 4])
    assert not differ_significantly([101, 102, 103, 3.5], [1, 2, 3, 4])


@pytest.mark.parametrize(
    ("scores_of_seeds", "bounds"),
    [
        ([[-3.5, 7.2], [12.1]], UNBOUNDED),
        ([[], []], UNBOUNDED),
        ([[0.1, 0.9], [0.4]], (0, 1)),
        ([[-0.5, 0.9], [0.4]], (-1, 1)),
        ([[-900.2], [-150.5]], (-np.inf, 0)),
        ([[9.5, 37.5], [37.5]], (0, 37.5)),
        ([[9.5, 21, 21], [12]], (0, 21)),
        ([[9.5, 21.3, 21.3], [12]], (0, np.inf)),
        ([[-200], [-130.5]], (-200, 0)),
    ],
)
def test_the_limits_that_scores_show(scores_of_seeds, bounds):
    assert apparent_bounds(scores_of_seeds) == bounds


RLIABLE = json.loads(Path(__file__).with_name("rliable_reference.json").read_text())


@pytest.mark.parametrize("case", RLIABLE["cases"], ids=lambda case: f"{len(case['scoresOfTasks'])} tasks")
def test_the_view_over_tasks_agrees_with_rliable(case):
    """The estimates are equal. The intervals come from other random resamples, so a share may be one run apart."""
    tasks = case["scoresOfTasks"]
    scores = np.ravel(tasks)
    assert iqm(scores) == pytest.approx(case["iqm"], abs=1e-12)
    tolerance = 0.05 * np.ptp(case["interval"])
    assert stratified_interval(tasks) == pytest.approx(case["interval"], abs=tolerance)
    assert stratified_interval([scores]) != pytest.approx(case["interval"], abs=tolerance)

    profile = performance_profile(tasks, RLIABLE["thresholds"])
    assert profile.shares == pytest.approx(case["shares"], abs=1e-12)
    assert profile.low + profile.high == pytest.approx(case["low"] + case["high"], abs=1.001 / len(scores))


@pytest.mark.parametrize("distinct_scores", [2, 6, 10**9])
@pytest.mark.parametrize("sizes", [(1, 40), (3, 5), (4, 4), (8, 8), (30, 8), (9, 9), (25, 12)])
def test_the_p_value_is_scipys(sizes, distinct_scores):
    generator = np.random.default_rng(0)
    for shift in np.linspace(-1, 1, 21) * distinct_scores:
        first, second = (generator.integers(distinct_scores, size=size).tolist() for size in sizes)
        first = [score + round(shift) for score in first]
        assert mann_whitney_p_value(first, second) == pytest.approx(stats.mannwhitneyu(first, second).pvalue, rel=1e-9)


def test_seeds_that_all_tie_do_not_differ():
    assert mann_whitney_p_value([500] * 5, [500] * 5) == 1
