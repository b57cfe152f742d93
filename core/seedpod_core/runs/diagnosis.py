"""Why a run is not learning, as far as its metrics show.

At a run's end, each finding is stored in its last row as `diagnosis/NAME`, with the figure that its note quotes.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, median, stdev
from typing import Any, NamedTuple

from seedpod_core.spec.train import TrainSpec

Row = Mapping[str, Any]
METRICS = (
    "step",
    "train/episodes",
    "train/return",
    "eval/return",
    "eval/score",
    "eval/info/is_success",
    "ppo/entropy",
    "ppo/noise",
    "ppo/atBounds",
    "ppo/explainedVariance",
)
"""All that `diagnose` reads."""
_PREFIX = "diagnosis/"
_MIN_UPDATES = 8  # a shorter run is only a check that training starts


class _History:
    def __init__(self, spec: TrainSpec, rows: Sequence[Row]) -> None:
        self.spec = spec
        self._rows = rows

    def values(self, metric: str, start: float = 0, end: float = 1) -> list[float]:
        """The metric's values between two shares of the run."""
        steps = self._rows[-1]["step"]
        rows = [row for row in self._rows if start * steps <= row["step"] <= end * steps]
        return [row[metric] for row in rows if row.get(metric) is not None]

    @property
    def succeeds(self) -> bool:
        success_rates = self.values("eval/info/is_success")
        return bool(success_rates) and success_rates[-1] >= 0.9

    def is_flat(self, start: float = 0) -> bool:
        """Whether the training return varies, but ends no higher than chance allows, compared with that at `start`."""
        returns = self.values("train/return", start)
        if len(returns) < _MIN_UPDATES or len(set(returns)) == 1:  # the sides of a game may always add up to 0
            return False
        late = returns[len(returns) // 2 :]
        return fmean(late) - fmean(returns[:2]) < 2 * stdev(late)

    @property
    def never_improved(self) -> bool:
        """A run that began with a trained policy may have had nothing left to learn."""
        return self.is_flat() and not (self.spec.init_from or self.spec.demonstrations)


def _no_episodes(history: _History) -> float | None:
    if any(history.values("train/episodes")):
        return None
    return history.values("step")[-1] // history.spec.environment.count


def _no_reward(history: _History) -> float | None:
    returns = {*history.values("train/return"), *history.values("eval/return")}
    is_constant = len(returns) == 1 and history.values("train/return")
    return min(returns) if is_constant and min(returns) <= 0 else None  # a positive one is a task that is solved


def _noise_collapsed(history: _History) -> float | None:
    early = history.values("ppo/noise", end=0.25)
    has_collapsed = early and early[-1] < max(0.02, early[0] / 10)
    return early[-1] if has_collapsed and history.is_flat(start=0.5) else None


def _choices_collapsed(history: _History) -> float | None:
    early = history.values("ppo/entropy", end=0.25)
    has_collapsed = early and not history.values("ppo/noise") and early[-1] < early[0] / 20
    return early[-1] if has_collapsed and history.never_improved else None


def _at_bounds(history: _History) -> float | None:
    shares = history.values("ppo/atBounds", start=0.75)
    return fmean(shares) if shares and fmean(shares) > 0.9 else None


def _value_explains_nothing(history: _History) -> float | None:
    explained = history.values("ppo/explainedVariance", start=0.5)
    return max(median(explained), 0) if explained and median(explained) < 0.1 and history.never_improved else None


def _still_climbing(history: _History) -> float | None:
    sign = 1 if history.spec.evaluation.goal == "maximize" else -1
    earlier = [sign * score for score in history.values("eval/score", end=0.75)]
    later = [sign * score for score in history.values("eval/score", start=0.85)]
    if len(earlier) < 3 or not later or history.is_flat(start=0.6):
        return None
    gain = min(later) - max(earlier)
    intervals = len(history.values("eval/score")) - 1
    intervals_between = intervals + 2 - len(earlier) - len(later)
    steady_gain = (later[-1] - min(earlier)) * intervals_between / intervals  # had it climbed at one pace throughout
    return gain if gain > 0.7 * steady_gain > 0 else None


class _Finding(NamedTuple):
    test: Callable[[_History], float | None]
    note: str


# A cause comes before what it leads to, and only the first that holds is reported.
_FINDINGS = {
    "noEpisodes": _Finding(
        _no_episodes,
        "No training episode ended in the {:,.0f} steps that each environment took, so it was never reset. "
        "Try a time limit with environment.maxEpisodeSteps.",
    ),
    "noReward": _Finding(
        _no_reward,
        "No reward was ever seen: every episode returned {:g}, so there was nothing to learn from. "
        "Try a reward for getting closer to the goal.",
    ),
    "noiseCollapsed": _Finding(
        _noise_collapsed,
        "The policy's noise collapsed early, to {:.2g} in the first quarter of the run, and the return stopped rising. "
        "Try ppo.entropyWeight: 0.05.",
    ),
    "choicesCollapsed": _Finding(
        _choices_collapsed,
        "The policy's noise collapsed early: its entropy fell to {:.2g} in the first quarter of the run, and the "
        "return never rose. Try ppo.entropyWeight: 0.01.",
    ),
    "atBounds": _Finding(
        _at_bounds,
        "The actions sit at their bounds {:.0%} of the time, so the policy may want more than they allow. "
        "Try a wider action space.",
    ),
    "valueExplainsNothing": _Finding(
        _value_explains_nothing,
        "The value function explains nothing ({:.0%} of the return's variance), and the return never rose. "
        "Try adding what the reward depends on to the observation.",
    ),
    "stillClimbing": _Finding(
        _still_climbing,
        "The score was still climbing: it gained {:,.4g} in the last quarter of the run. Try more steps.",
    ),
}


def diagnose(spec: TrainSpec, rows: Sequence[Row]) -> dict[str, float]:
    """The metrics to add to the last of a finished run's `rows`. A healthy run gets none."""
    history = _History(spec, rows)
    if len(rows) < _MIN_UPDATES or history.succeeds:
        return {}
    for name, finding in _FINDINGS.items():
        figure = finding.test(history)
        if figure is not None and math.isfinite(figure):
            return {_PREFIX + name: float(figure)}
    return {}


def notes(row: Row) -> list[str]:
    """What to tell the user about the findings in a run's last row."""
    figures = {name: row.get(_PREFIX + name) for name in _FINDINGS}
    return [_FINDINGS[name].note.format(value) for name, value in figures.items() if isinstance(value, int | float)]
