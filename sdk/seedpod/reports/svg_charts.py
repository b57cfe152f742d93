"""The geometry of the page's charts. The templates draw them as SVG, so they show even with scripts switched off."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from seedpod.reports.curves import Against, band
from seedpod.reports.records import ConfigResult, Point

# Okabe and Ito's colours, which colour-blind readers can tell apart, with a violet and a brown for yellow and black.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#7b5fd0", "#9a7b4f")

_MOST_LINES = 200


@dataclass(frozen=True)
class Scale:
    """Maps values from `low` to `high` onto pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def around(cls, values: Iterable[float], start: float, end: float, margin: float) -> "Scale":
        """A scale for `values`, with `margin` of their spread to spare at each end."""
        found = list(values) or [0.0]
        low, high = min(found), max(found)
        spare = (high - low) * margin if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1.0
        return cls(low - spare, high + spare, start, end)

    def __call__(self, value: float) -> float:
        share = min(max((value - self.low) / (self.high - self.low), 0.0), 1.0)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self, most: int) -> list[float]:
        """Round values within it."""
        rough = (self.high - self.low) / most
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * multiple for multiple in (1, 2, 2.5, 5, 10, 20) if power * multiple >= rough)
        return [index * step for index in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


class Line(NamedTuple):
    """One configuration in a chart, as SVG points."""

    config: ConfigResult
    centre: str
    area: str
    end: tuple[float, float]


class Chart(NamedTuple):
    """Learning curves. `lines` has the best last, so that it is drawn on top."""

    against: Against
    x: Scale
    y: Scale
    lines: list[Line]


def strip(ranked: list[ConfigResult]) -> Scale:
    """The axis of a ranking. It follows the seeds, so an interval at 2 or 3 seeds may run off its end."""
    scores = (run.score for config in ranked for run in config.runs if run.score is not None)
    return Scale.around(scores, 8, 312, margin=0.15)


def chart(ranked: list[ConfigResult], curves: dict[str, list[Point]], against: Against) -> Chart:
    """The curves of the best configurations."""
    bands = [(config, found) for config in ranked[:_MOST_LINES] if (found := band(config, curves, against))]
    x = Scale.around([0.0, *(found.x[-1] for _, found in bands)], 58, 548, margin=0)
    extremes = (value for _, found in bands for value in (found.low.min(), found.high.max()))
    y = Scale.around(extremes, 296, 10, margin=0.04)

    def points(xs: Iterable[float], ys: Iterable[float]) -> list[str]:
        return [f"{x(a)},{y(b)}" for a, b in zip(xs, ys, strict=True)]

    lines = []
    for config, found in reversed(bands):
        outline = points(found.x, found.high) + points(found.x, found.low)[::-1]
        end = (x(found.x[-1]), y(found.centre[-1]))
        lines.append(Line(config, " ".join(points(found.x, found.centre)), " ".join(outline), end))
    return Chart(against, x, y, lines)
