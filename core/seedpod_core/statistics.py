"""Statistics over seeds, after Agarwal et al. 2021, "Deep RL at the Edge of the Statistical Precipice".

SciPy is imported where it is used: the planner, and with it the operator, needs only `iqm`.
"""

import math
from collections.abc import Sequence


def iqm(scores: Sequence[float]) -> float:
    """The interquartile mean: the mean once a quarter (rounded down) is cut from each end. Below 4, the mean."""
    cut = len(scores) // 4
    kept = sorted(scores)[cut : len(scores) - cut]
    return math.fsum(kept) / len(kept)


def _squared_error(scores: Sequence[float]) -> tuple[float, int]:
    """Yuen's squared standard error of the IQM, from the winsorised scores, and its degrees of freedom."""
    cut, ordered = len(scores) // 4, sorted(scores)
    kept = len(scores) - 2 * cut
    winsorised = [min(max(score, ordered[cut]), ordered[-cut - 1]) for score in ordered]
    mean = math.fsum(winsorised) / len(winsorised)
    return math.fsum((score - mean) ** 2 for score in winsorised) / (kept * (kept - 1)), kept - 1


def _t_quantile(level: float, freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + level) / 2))


def interval(scores: Sequence[float], level: float = 0.95) -> tuple[float, float] | None:
    """A confidence interval for the IQM, or None for one score.

    This is Student's interval for a trimmed mean (Tukey and McLaughlin 1963, with Yuen's standard error). A
    bootstrap never reaches beyond the scores that were seen, so at 3 seeds it could not cover more than 75%.
    """
    if len(scores) < 2:
        return None
    squared_error, freedom = _squared_error(scores)
    centre, reach = iqm(scores), _t_quantile(level, freedom) * math.sqrt(squared_error)
    return centre - reach, centre + reach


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
