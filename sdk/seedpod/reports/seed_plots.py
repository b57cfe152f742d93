"""The small plot in each row of a ranking. It is placed in per cent, so it fits any width and needs no script."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from seedpod.reports.records import RunResult

_MARGIN = 0.15  # of the scores' spread, at each end
_TICKS = 5
_DOT_WIDTH = 2.6  # per cent of the narrowest plot
_LANE_PIXELS = 8
_MAX_STACK_PIXELS = 72


@dataclass(frozen=True)
class ScoreScale:
    """Maps scores from `low` to `high` onto 0 to 100."""

    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float]) -> "ScoreScale":
        """A scale for `values`, with some room at each end."""
        numbers = list(values) or [0.0]
        low, high = min(numbers), max(numbers)
        has_spread = high - low > 1e-9 * abs(high)
        padding_without_spread = abs(high) / 10 or 1.0  # a scale needs some width, even around a single value
        padding = (high - low) * _MARGIN if has_spread else padding_without_spread
        return cls(low - padding, high + padding)

    def __call__(self, value: float) -> float:
        """The position of `value`. One beyond the scale is drawn at its end."""
        fraction = (value - self.low) / (self.high - self.low)
        return round(100 * min(max(fraction, 0.0), 1.0), 1)

    def ticks(self) -> list[float]:
        """A few round values, none so near an end that its label would stick out."""
        smallest_step = (self.high - self.low) / _TICKS
        power_of_ten = 10.0 ** math.floor(math.log10(smallest_step))
        round_steps = [power_of_ten * multiple for multiple in (1, 2, 2.5, 5, 10, 20)]
        step = min(candidate for candidate in round_steps if candidate >= smallest_step)
        values = [index * step for index in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return [value for value in values if 5 <= self(value) <= 95]


class Dot(NamedTuple):
    """A seed, `left` per cent along the plot, and `offset` pixels below its middle."""

    run: RunResult
    left: float
    offset: float


def stacked_dots(scale: ScoreScale, runs: Sequence[RunResult]) -> list[Dot]:
    """A dot for each run with a score. One that would hide another goes above or below it."""
    placed = []
    last_of_lanes: list[float] = []
    positions = [(scale(run.score), run) for run in runs if run.score is not None]
    for left, run in sorted(positions, key=lambda position: position[0]):
        lane = next((lane for lane, last in enumerate(last_of_lanes) if left - last >= _DOT_WIDTH), None)
        if lane is None:
            lane = len(last_of_lanes)
            last_of_lanes.append(left)
        last_of_lanes[lane] = left
        placed.append((run, left, lane))
    pitch = min(_LANE_PIXELS, _MAX_STACK_PIXELS / max(1, len(last_of_lanes)))
    return [Dot(run, left, round(pitch * _from_middle(lane), 1)) for run, left, lane in placed]


def _from_middle(lane: int) -> int:
    """0, -1, 1, -2, 2 and so on."""
    return lane // 2 if lane % 2 == 0 else -(lane + 1) // 2
