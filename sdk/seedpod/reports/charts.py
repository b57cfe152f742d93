"""What the page's charts show, as JSON values. `templates/charts.js` has Plotly draw them."""

from collections.abc import Iterable
from typing import Any

from seedpod.reports.across_tasks import AcrossTasks
from seedpod.reports.curves import CurveBand, XAxis, curve_band, curves_by_location
from seedpod.reports.formatting import format_interval, format_score
from seedpod.reports.records import ConfigResult

# Okabe and Ito's colours, which colour-blind readers can tell apart, with a violet and a brown for yellow and black.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#7b5fd0", "#9a7b4f")
X_TITLES: dict[XAxis, str] = {"steps": "steps", "time": "seconds of training"}
PROFILE_TITLES = ("normalised score", "share of runs above it")

_MAX_LINES = 200

Chart = dict[str, Any]


def _line(rank: int, label: str, readings: list[str], **series: Iterable[float]) -> dict[str, Any]:
    """`series` are `x`, `y`, and the band's `low` and `high`. `readings` say each point in words."""
    colour = COLOURS[rank - 1] if rank <= len(COLOURS) else None
    shortened = {name: [float(f"{value:.9g}") for value in values] for name, values in series.items()}
    return {"rank": rank, "label": label, "colour": colour, "readings": readings, **shortened}


def _curve_readings(band: CurveBand, objective: str) -> list[str]:
    readings = []
    for step, seconds, iqm, low, high in zip(*(series.tolist() for series in band), strict=True):
        spread = f" (seeds {format_interval((low, high))})" if low != high else ""
        readings.append(f"step {step:,.0f}, {seconds:,.1f} s\n{objective} {format_score(iqm)}{spread}")
    return readings


def curve_charts(ranked: list[ConfigResult]) -> list[Chart]:
    """The curves of one task's best configurations, against steps and against time. Empty if none has a curve."""
    objective = ranked[0].comparison_group.objective
    curves = curves_by_location(ranked)
    lines: dict[XAxis, list[dict[str, Any]]] = {"steps": [], "time": []}
    for config in ranked[:_MAX_LINES]:
        if (band := curve_band(config, curves)) is None:
            continue
        readings = _curve_readings(band, objective)
        line = _line(config.rank, config.label, readings, x=band.steps, y=band.iqm, low=band.low, high=band.high)
        lines["steps"].append(line)
        lines["time"].append(line | {"x": band.seconds.round(3).tolist()})
    return [{"xTitle": X_TITLES[axis], "yTitle": objective, "lines": own} for axis, own in lines.items() if own]


def profile_chart(across: AcrossTasks) -> Chart:
    """The performance profiles of the best methods."""
    lines = []
    for rank, method in enumerate(across.methods[: len(COLOURS)], start=1):
        profile = across.profile(method)
        readings = [
            f"score above {threshold:.2f}\n{share:.0%} of runs ({low:.0%} to {high:.0%})"
            for threshold, share, low, high in zip(*profile, strict=True)
        ]
        thresholds, shares, lows, highs = profile
        lines.append(_line(rank, method.label, readings, x=thresholds, y=shares, low=lows, high=highs))
    return {"xTitle": PROFILE_TITLES[0], "yTitle": PROFILE_TITLES[1], "lines": lines}
