"""Figures for a paper. They use no pyplot, so they need no display and change no global state."""

import io

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from seedpod.reports.curves import XAxis, curve_band, curves_by_location
from seedpod.reports.formatting import format_count, printable
from seedpod.reports.records import ConfigResult, Summary
from seedpod.reports.svg_charts import COLOURS
from seedpod_core.planner.configurations import ComparisonGroup

# Users' names are not TeX, and publishers refuse matplotlib's default Type 3 fonts.
_STYLE = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42, "font.size": 9}


class _NotebookFigure(Figure):
    """Jupyter draws a plain Figure only after pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png")


def _label(config: ConfigResult, best: ConfigResult) -> str:
    """Its name, with whatever keeps it from being compared with `best` at face value."""
    notes = []
    if config.scores and config.steps != best.steps:
        notes.append(f"at {format_count(config.steps)}")
    notes += [flag for flag in config.flags if flag != "stopped"]
    label = printable(config.label)
    return f"{label} ({', '.join(notes)})" if notes else label


def _draw_seeds(axes: Axes, summary: ConfigResult | Summary, y: float, colour: str, fill: str) -> None:
    """A bar for the interval, a tick for the IQM and a dot for each seed."""
    if summary.iqm is None:
        return
    low, high = summary.interval or (summary.iqm, summary.iqm)
    axes.hlines(y, low, high, color=colour, linewidth=6, alpha=0.25)
    axes.plot([summary.iqm], [y], "|", color=colour, markersize=12, markeredgewidth=2)
    axes.plot(summary.scores, [y] * len(summary.scores), "o", color=colour, markerfacecolor=fill, markersize=4)


def _draw_ranking(axes: Axes, ranked: list[ConfigResult]) -> None:
    best = ranked[0]
    for row, config in enumerate(ranked):
        colour = COLOURS[row % len(COLOURS)]
        _draw_seeds(axes, config, row, colour, fill=colour)
        if config.confirmed:
            _draw_seeds(axes, config.confirmed, row + 0.3, colour, fill="white")
    axes.set_yticks(range(len(ranked)), [_label(config, best) for config in ranked])
    axes.set_ylim(len(ranked) - 0.4, -0.6)  # upside down, so that the best is on top
    fresh_note = "; hollow: fresh seeds" if any(config.confirmed for config in ranked) else ""
    axes.set_xlabel(f"{printable(best.comparison_group.objective)} (IQM, 95% interval and each seed{fresh_note})")


def _draw_curves(axes: Axes, ranked: list[ConfigResult], top: int, x_axis: XAxis) -> None:
    best = ranked[0]
    curves = curves_by_location(ranked)
    for row, config in enumerate(ranked[:top]):
        band = curve_band(config, curves, x_axis)
        if band is None:
            continue
        colour = COLOURS[row % len(COLOURS)]
        marker = "o" if len(band.x) == 1 else ""  # a line through one point would not show
        axes.plot(band.x, band.iqm, color=colour, marker=marker, label=_label(config, best))
        axes.fill_between(band.x, band.low, band.high, color=colour, alpha=0.15, linewidth=0)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: format_count(value)))
    axes.set_xlabel("steps" if x_axis == "steps" else "seconds")
    axes.set_ylabel(printable(best.comparison_group.objective))
    if axes.lines:
        axes.legend(frameon=False, fontsize=7, loc="upper left", bbox_to_anchor=(1, 1))


def draw_figure(rankings: dict[ComparisonGroup, list[ConfigResult]], kind: str, top: int) -> Figure:
    """A figure of the `top` configurations, with a panel for each task."""
    with matplotlib.rc_context(_STYLE):
        figure = _NotebookFigure(figsize=(6.75, 3.2 * max(1, len(rankings))), layout="constrained")
        for panel, (group, ranked) in enumerate(rankings.items(), start=1):
            axes = figure.add_subplot(len(rankings), 1, panel)
            if kind == "ranking":
                _draw_ranking(axes, ranked[:top])
            else:
                _draw_curves(axes, ranked, top, "steps" if kind == "curves" else "time")
            title = printable(group.task)
            if len(ranked) > top:
                title += f" (best {top} of {len(ranked)})"
            axes.set_title(title)
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.25, linewidth=0.5)
    return figure


def figure_bytes(figure: Figure, extension: str) -> bytes:
    """The figure as a file's contents."""
    file = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        figure.savefig(file, format=extension)
    return file.getvalue()
