"""Statistics over seeds, after Agarwal et al. 2021, "Deep RL at the Edge of the Statistical Precipice".

NumPy and SciPy are imported where they are used: the planner, and with it the operator, needs only `iqm`.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np

Bounds = tuple[float, float]

UNBOUNDED: Bounds = (-math.inf, math.inf)
_LARGEST_EXACT_GROUP = 8

_RESAMPLES = 2000
_MOST_RESAMPLES = 50_000
_DRAWS_IN_ALL = 4_000_000
_ROUND_LIMIT = 50  # a best score that is a multiple of this is taken for a cap, such as CartPole's 500


def trimmed_count(count: int) -> int:
    """How many of `count` scores the IQM drops from each end: a quarter, rounded down."""
    return count // 4


def iqm(scores: Sequence[float]) -> float:
    """The interquartile mean (IQM): the mean of the middle half of the scores. Below 4 scores, the plain mean."""
    trimmed = trimmed_count(len(scores))
    kept = sorted(scores)[trimmed : len(scores) - trimmed]
    return math.fsum(kept) / len(kept)


def student_interval(scores: Sequence[float], level: float = 0.95) -> tuple[float, float]:
    """Student's interval for a trimmed mean, with the standard error from the winsorised scores (Yuen 1974)."""
    from scipy.special import stdtrit

    ordered = sorted(scores)
    trimmed = trimmed_count(len(scores))
    kept = len(scores) - 2 * trimmed
    lowest_kept, highest_kept = ordered[trimmed], ordered[-trimmed - 1]
    winsorised = [min(max(score, lowest_kept), highest_kept) for score in ordered]
    mean = math.fsum(winsorised) / len(winsorised)
    root_sum_of_squares = math.dist(winsorised, [mean] * len(winsorised))
    standard_error = root_sum_of_squares / math.sqrt(kept * (kept - 1))
    t_quantile = float(stdtrit(kept - 1, (1 + level) / 2))
    half_width = t_quantile * standard_error
    centre = iqm(scores)
    return centre - half_width, centre + half_width


def bootstrap_interval(scores: Sequence[float], level: float = 0.95) -> tuple[float, float]:
    """The percentile bootstrap of the IQM. The same scores, in any order, give the same interval."""
    import numpy as np

    count = len(scores)
    trimmed = trimmed_count(count)
    indices = np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))
    # Sorted indices into sorted scores give sorted resamples, whose middle columns are what the IQM keeps.
    kept_indices = np.sort(indices, axis=1)[:, trimmed : count - trimmed]
    resampled_iqms = np.sort(scores)[kept_indices].mean(axis=1)
    ordered = np.sort(resampled_iqms)
    tail = int(_RESAMPLES * (1 - level) / 2)
    return float(ordered[tail]), float(ordered[-tail - 1])


def interval(scores: Sequence[float], level: float = 0.95, bounds: Bounds = UNBOUNDED) -> tuple[float, float] | None:
    """A confidence interval for the IQM, within `bounds`. It is the union of Student's and the bootstrap's.

    The bootstrap never reaches beyond the scores that were seen, so at 3 seeds it cannot cover more than 75%.
    Student's holds there, but trims away the one seed in five that failed, and is then far too narrow.
    It is None for one score, or for scores so alike that it would have no width: they do not show the spread.
    """
    if len(set(scores)) < 2:
        return None
    ends = (*student_interval(scores, level), *bootstrap_interval(scores, level))
    low = max(min(ends), bounds[0])
    high = min(max(ends), bounds[1])
    return None if math.isclose(low, high, rel_tol=1e-12) else (low, high)


def _stratified_resamples(scores_of_tasks: Sequence[Sequence[float]], count: int) -> "np.ndarray":
    """[resamples, runs]. Each task's seeds are drawn from that task alone, so every resample has every task."""
    import numpy as np

    generator = np.random.default_rng(0)
    draws = [generator.choice(np.sort(scores), size=(count, len(scores))) for scores in scores_of_tasks]
    return np.concatenate(draws, axis=1)


def stratified_interval(
    scores_of_tasks: Sequence[Sequence[float]], level: float = 0.95, runs_compared: int = 0
) -> tuple[float, float] | None:
    """The stratified bootstrap's interval for the IQM of all tasks' normalised scores. None if it has no width.

    Few runs give few distinct IQMs, and it takes many resamples to pick the right one. With many runs, here or among
    all the `runs_compared`, fewer are taken, so that a large report stays quick.
    """
    import numpy as np

    count = sum(map(len, scores_of_tasks))
    resample_count = min(_MOST_RESAMPLES, max(_RESAMPLES, _DRAWS_IN_ALL // max(count, runs_compared)))
    resamples = np.sort(_stratified_resamples(scores_of_tasks, resample_count), axis=1)
    trimmed = trimmed_count(count)
    iqms = resamples[:, trimmed : count - trimmed].mean(axis=1)
    low, high = np.quantile(iqms, [(1 - level) / 2, (1 + level) / 2]).tolist()
    return None if math.isclose(low, high, rel_tol=1e-12) else (low, high)


class Profile(NamedTuple):
    """A performance profile: the share of runs that score above each threshold, with its interval."""

    thresholds: list[float]
    shares: list[float]
    low: list[float]
    high: list[float]


def performance_profile(
    scores_of_tasks: Sequence[Sequence[float]], thresholds: Sequence[float], level: float = 0.95
) -> Profile:
    """The profile of all tasks' normalised scores, with the stratified bootstrap's interval at each threshold."""
    import numpy as np

    scores = np.concatenate(scores_of_tasks)
    resamples = _stratified_resamples(scores_of_tasks, _RESAMPLES)
    shares = [float(np.mean(scores > threshold)) for threshold in thresholds]
    resampled_shares = [np.mean(resamples > threshold, axis=1) for threshold in thresholds]
    low, high = np.quantile(resampled_shares, [(1 - level) / 2, (1 + level) / 2], axis=1).tolist()
    return Profile(list(thresholds), shares, low, high)


def _apparent_ceiling(scores_of_seeds: Sequence[Sequence[float]]) -> float:
    highest = max(score for scores in scores_of_seeds for score in scores)
    lowest = min(score for scores in scores_of_seeds for score in scores)
    hits = [scores.count(highest) for scores in scores_of_seeds if highest in scores]
    is_shared = len(hits) > 1
    is_repeated_whole_number = sum(hits) > 1 and highest % 1 == 0
    is_round = highest > 0 and highest % _ROUND_LIMIT == 0
    if is_shared or is_repeated_whole_number or is_round:
        return highest
    if highest <= 0:
        return 0.0
    return 1.0 if lowest >= -1 and highest <= 1 else math.inf


def apparent_bounds(scores_of_seeds: Sequence[Sequence[float]]) -> Bounds:
    """The limits that a task's scores appear to have, given every evaluation of each seed. No task declares them.

    The highest or lowest score is a limit if two seeds hit it exactly, if it is a whole number that is hit twice, or
    if it is a round number. Failing that, scores keep the sign that they all have, and stay within 1 if they all do.
    """
    if not any(scores_of_seeds):
        return UNBOUNDED
    negated = [[-score for score in scores] for scores in scores_of_seeds]
    floor = 0.0 - _apparent_ceiling(negated)  # a plain minus would give -0.0
    return floor, _apparent_ceiling(scores_of_seeds)


def probability_of_improvement(first: Sequence[float], second: Sequence[float]) -> float:
    """The chance that a seed of `first` scores above a seed of `second`. A tie counts as half."""
    wins = sum(1 for a in first for b in second if a > b)
    ties = sum(1 for a in first for b in second if a == b)
    return (wins + ties / 2) / (len(first) * len(second))


def enough_seeds(first_count: int, second_count: int, level: float = 0.95) -> bool:
    """Whether `differ_significantly` can ever be true for so many seeds.

    For three against three it cannot: by chance alone, one group lies wholly above the other 1 time in 10.
    """
    smallest_p_value = 2 / math.comb(first_count + second_count, first_count)
    return smallest_p_value <= 1 - level


def differ_significantly(first: Sequence[float], second: Sequence[float], level: float = 0.95) -> bool:
    """Whether the two-sided Mann-Whitney test rules out that the probability of improvement is a half."""
    if not enough_seeds(len(first), len(second), level):
        return False
    return mann_whitney_p_value(first, second) <= 1 - level


def mann_whitney_p_value(first: Sequence[float], second: Sequence[float]) -> float:
    """Two-sided. It is SciPy's value, without the second that importing `scipy.stats` would add to every report.

    It is exact for a small group with no ties, and otherwise the normal approximation, corrected for ties.
    """
    pairs = len(first) * len(second)
    wins = probability_of_improvement(first, second) * pairs
    fewer_wins = min(wins, pairs - wins)
    smaller, larger = sorted([len(first), len(second)])
    total = smaller + larger
    ties = sum(count**3 - count for count in Counter([*first, *second]).values())
    if not ties and smaller <= _LARGEST_EXACT_GROUP:
        orders = sum(_orders_by_wins(smaller, larger)[: round(fewer_wins) + 1])
        return min(1.0, 2 * orders / math.comb(total, smaller))
    variance = pairs / 12 * (total + 1 - ties / (total * (total - 1)))
    distance = pairs / 2 - fewer_wins - 0.5
    return math.erfc(distance / math.sqrt(2 * variance)) if distance > 0 else 1.0


def _orders_by_wins(smaller: int, larger: int) -> list[int]:
    """How many orders of two groups give one of them 0, 1, 2... wins: the coefficients of a Gaussian binomial."""
    counts = [1] + [0] * (smaller * larger)
    for size in range(1, smaller + 1):
        for wins in reversed(range(larger + size, len(counts))):  # times 1 - q^(larger + size)
            counts[wins] -= counts[wins - larger - size]
        for wins in range(size, len(counts)):  # divided by 1 - q^size
            counts[wins] += counts[wins - size]
    return counts
