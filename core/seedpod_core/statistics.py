"""Statistics over seeds, after Agarwal et al. 2021, "Deep RL at the Edge of the Statistical Precipice".

NumPy and SciPy are imported where they are used: the planner, and with it the operator, needs only `iqm`.
"""

import math
from collections.abc import Sequence

_RESAMPLES = 2000


def iqm(scores: Sequence[float]) -> float:
    """The interquartile mean: the mean once a quarter (rounded down) is cut from each end. Below 4, the mean."""
    cut = len(scores) // 4
    kept = sorted(scores)[cut : len(scores) - cut]
    return math.fsum(kept) / len(kept)


def student_interval(scores: Sequence[float], level: float = 0.95) -> tuple[float, float]:
    """Student's interval for a trimmed mean, with the standard error from the winsorised scores (Yuen 1974)."""
    from scipy.special import stdtrit

    cut, ordered = len(scores) // 4, sorted(scores)
    kept = len(scores) - 2 * cut
    winsorised = [min(max(score, ordered[cut]), ordered[-cut - 1]) for score in ordered]
    mean = math.fsum(winsorised) / len(winsorised)
    error = math.dist(winsorised, [mean] * len(winsorised)) / math.sqrt(kept * (kept - 1))
    centre, reach = iqm(scores), float(stdtrit(kept - 1, (1 + level) / 2)) * error
    return centre - reach, centre + reach


def bootstrap_interval(scores: Sequence[float], level: float = 0.95) -> tuple[float, float]:
    """The percentile bootstrap of the IQM. The same scores, in any order, give the same interval."""
    import numpy as np

    count, cut = len(scores), len(scores) // 4
    picks = np.sort(np.random.default_rng(0).integers(count, size=(_RESAMPLES, count)), axis=1)
    estimates = np.sort(np.sort(scores)[picks[:, cut : count - cut]].mean(axis=1))
    tail = int(_RESAMPLES * (1 - level) / 2)
    return float(estimates[tail]), float(estimates[-tail - 1])


def interval(scores: Sequence[float], level: float = 0.95) -> tuple[float, float] | None:
    """A confidence interval for the IQM, or None for one score. It spans two that fail in different ways.

    The bootstrap never reaches beyond the scores that were seen, so at 3 seeds it cannot cover more than 75%.
    Student's holds there, but trims away the one seed in five that failed, and is then far too sure.
    """
    if len(scores) < 2:
        return None
    ends = (*student_interval(scores, level), *bootstrap_interval(scores, level))
    return min(ends), max(ends)


def probability_of_improvement(first: Sequence[float], second: Sequence[float]) -> float:
    """The chance that a seed of `first` scores above a seed of `second`. A tie counts as half."""
    return sum((a > b) + (a == b) / 2 for a in first for b in second) / (len(first) * len(second))


def enough_seeds(first: int, second: int, level: float = 0.95) -> bool:
    """Whether `differ` could be true for so many seeds. Three against three never can: luck sorts them 1 time in 10."""
    return 2 / math.comb(first + second, first) <= 1 - level


def differ(first: Sequence[float], second: Sequence[float], level: float = 0.95) -> bool:
    """Whether the two-sided Mann-Whitney test rules out that the probability of improvement is a half."""
    if not enough_seeds(len(first), len(second), level):
        return False
    from scipy.stats import mannwhitneyu

    return bool(mannwhitneyu(first, second).pvalue <= 1 - level)
