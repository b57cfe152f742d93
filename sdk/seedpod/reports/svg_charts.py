"""The geometry of the page's charts. The templates draw them as SVG, so they show even with scripts switched off."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from seedpod.reports.curves import XAxis, curve_band
from seedpod.reports.records import ConfigResult, Point

# Okabe and Ito's colours, which colour-blind readers can tell apart, with a violet and a brown for yellow and black.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#7b5fd0", "#9a7b4f")

_MAX_LINES = 200

# Pixels, which must fit the viewBox of each SVG in templates/parts.html.j2.
_RANKING_LEFT, _RANKING_RIGHT = 8, 312
_CHART_LEFT, _CHART_RIGHT = 58, 548
_CHART_BOTTOM, _CHART_TOP = 296, 10


@dataclass(frozen=True)
class AxisScale:
    """Maps values from `low` to `high` onto pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def around(cls, values: Iterable[float], start: float, end: float, margin: float) -> "AxisScale":
        """A scale for `values`, with `margin` of their spread to spare at each end."""
        numbers = list(values) or [0.0]
        low, high = min(numbers), max(numbers)
        has_spread = high - low > 1e-9 * abs(high)
        padding_without_spread = abs(high) / 10 or 1.0  # a scale needs some width, even around a single value
        padding = (high - low) * margin if has_spread else padding_without_spread
        return cls(low - padding, high + padding, start, end)

    def __call__(self, value: float) -> float:
        """The pixel for `value`. One beyond the scale is drawn at its end."""
        fraction = (value - self.low) / (self.high - self.low)
        clipped = min(max(fraction, 0.0), 1.0)
        return round(self.start + clipped * (self.end - self.start), 1)

    def ticks(self, count: int) -> list[float]:
        """Round values within the scale, about `count` of them at most."""
        smallest_step = (self.high - self.low) / count
        power_of_ten = 10.0 ** math.floor(math.log10(smallest_step))
        round_steps = [power_of_ten * multiple for multiple in (1, 2, 2.5, 5, 10, 20)]
        step = min(candidate for candidate in round_steps if candidate >= smallest_step)
        first = math.ceil(self.low / step)
        last = math.floor(self.high / step)
        return [index * step for index in range(first, last + 1)]


class ChartLine(NamedTuple):
    """One configuration in a chart: the SVG points of its IQM and of its band's outline, and the IQM's last pixel."""

    config: ConfigResult
    iqm_points: str
    band_points: str
    end: tuple[float, float]


class CurveChart(NamedTuple):
    """Learning curves. `lines` has the best last, so that it is drawn on top."""

    x_axis: XAxis
    x: AxisScale
    y: AxisScale
    lines: list[ChartLine]


def ranking_scale(ranked: list[ConfigResult]) -> AxisScale:
    """The score axis of a ranking. It fits the seeds' scores, so an interval at 2 or 3 seeds may run off its end."""
    scores = [run.score for config in ranked for run in config.runs if run.score is not None]
    return AxisScale.around(scores, _RANKING_LEFT, _RANKING_RIGHT, margin=0.15)


def curve_chart(ranked: list[ConfigResult], curves: dict[str, list[Point]], x_axis: XAxis) -> CurveChart:
    """The curves of the best configurations."""
    bands = []
    x_extremes = [0.0]
    y_extremes = []
    for config in ranked[:_MAX_LINES]:
        band = curve_band(config, curves, x_axis)
        if band is not None:
            bands.append((config, band))
            x_extremes.append(band.x[-1])
            y_extremes += [band.low.min(), band.high.max()]
    x_scale = AxisScale.around(x_extremes, _CHART_LEFT, _CHART_RIGHT, margin=0)
    y_scale = AxisScale.around(y_extremes, _CHART_BOTTOM, _CHART_TOP, margin=0.04)

    def svg_points(xs: Iterable[float], ys: Iterable[float]) -> str:
        return " ".join(f"{x_scale(x)},{y_scale(y)}" for x, y in zip(xs, ys, strict=True))

    lines = []
    for config, band in reversed(bands):
        upper_edge = svg_points(band.x, band.high)
        lower_edge_backwards = svg_points(band.x[::-1], band.low[::-1])
        line = ChartLine(
            config,
            iqm_points=svg_points(band.x, band.iqm),
            band_points=f"{upper_edge} {lower_edge_backwards}",
            end=(x_scale(band.x[-1]), y_scale(band.iqm[-1])),
        )
        lines.append(line)
    return CurveChart(x_axis, x_scale, y_scale, lines)
