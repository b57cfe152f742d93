"""Figures for a paper. They use no pyplot, so they need no display and change no global state."""

import io

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from seedpod.reports.curves import Against, band, joined_curves
from seedpod.reports.records import ConfigResult
from seedpod.reports.svg_charts import COLOURS
from seedpod.reports.words import printable, short
from seedpod_core.planner.configurations import ComparisonGroup

# Users' names are not TeX, and publishers refuse matplotlib's default Type 3 fonts.
_STYLE = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42, "font.size": 9}


class _NotebookFigure(Figure):
    """Jupyter draws a plain Figure only after pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        return encoded(self, "png")


def _label(config: ConfigResult, best: ConfigResult) -> str:
    notes = [f"at {short(config.steps)}"] if config.steps != best.steps else []
    notes += [flag for flag in config.flags if flag != "stopped"]
    return printable(config.label) + (f" ({', '.join(notes)})" if notes else "")


def _ranking(axes: Axes, ranked: list[ConfigResult]) -> None:
    for row, config in enumerate(ranked):
        colour = COLOURS[row % len(COLOURS)]
        for summary, y, face in ((config, row, colour), (config.confirmed, row + 0.3, "white")):
            if summary and summary.iqm is not None:
                axes.hlines(y, *(summary.interval or (summary.iqm, summary.iqm)), color=colour, lw=6, alpha=0.25)
                axes.plot([summary.iqm], [y], "|", color=colour, markersize=12, markeredgewidth=2)
                axes.plot(summary.scores, [y] * len(summary.scores), "o", color=colour, markerfacecolor=face, ms=4)
    axes.set_yticks(range(len(ranked)), [_label(config, ranked[0]) for config in ranked])
    axes.set_ylim(len(ranked) - 0.4, -0.6)
    fresh = "; hollow: fresh seeds" if any(config.confirmed for config in ranked) else ""
    axes.set_xlabel(f"{printable(ranked[0].comparison_group.objective)} (IQM, 95% interval and each seed{fresh})")


def _curves(axes: Axes, ranked: list[ConfigResult], top: int, against: Against) -> None:
    curves = joined_curves(ranked)
    for row, config in enumerate(ranked[:top]):
        if found := band(config, curves, against):
            colour, marker = COLOURS[row % len(COLOURS)], "o" if len(found.x) == 1 else ""
            axes.plot(found.x, found.centre, color=colour, marker=marker, label=_label(config, ranked[0]))
            axes.fill_between(found.x, found.low, found.high, color=colour, alpha=0.15, linewidth=0)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: short(value)))
    axes.set(
        xlabel="steps" if against == "steps" else "seconds", ylabel=printable(ranked[0].comparison_group.objective)
    )
    if axes.lines:
        axes.legend(frameon=False, fontsize=7, loc="upper left", bbox_to_anchor=(1, 1))


def draw(rankings: dict[ComparisonGroup, list[ConfigResult]], kind: str, top: int) -> Figure:
    """A panel for each task."""
    with matplotlib.rc_context(_STYLE):
        figure = _NotebookFigure(figsize=(6.75, 3.2 * max(1, len(rankings))), layout="constrained")
        for index, (comparison_group, ranked) in enumerate(rankings.items(), start=1):
            axes = figure.add_subplot(len(rankings), 1, index)
            if kind == "ranking":
                _ranking(axes, ranked[:top])
            else:
                _curves(axes, ranked, top, "steps" if kind == "curves" else "time")
            axes.set_title(
                printable(comparison_group.task) + (f" (best {top} of {len(ranked)})" if len(ranked) > top else "")
            )
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.25, linewidth=0.5)
    return figure


def encoded(figure: Figure, extension: str) -> bytes:
    """The figure as a file's contents."""
    file = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        figure.savefig(file, format=extension)
    return file.getvalue()
