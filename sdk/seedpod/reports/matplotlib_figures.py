"""Figures for a paper. They use no pyplot, so they need no display and change no global state."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from seedpod.reports.across_tasks import AcrossTasks
from seedpod.reports.charts import COLOURS, PROFILE_TITLES, X_TITLES
from seedpod.reports.curves import XAxis, curve_band, curves_by_location
from seedpod.reports.formatting import format_count, format_setting, printable
from seedpod.reports.records import ConfigResult, Summary
from seedpod.reports.tables import key_headings
from seedpod_core.planner.configurations import ComparisonGroup

# Users' names are not TeX, and publishers refuse matplotlib's default Type 3 fonts.
_STYLE = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42, "font.size": 9}
_LINE_STYLES = ("-", "--", ":")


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


def _add_legend(axes: Axes) -> None:
    if axes.lines:
        axes.legend(frameon=False, fontsize=7, loc="upper left", bbox_to_anchor=(1, 1))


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
        band = curve_band(config, curves)
        if band is None:
            continue
        colour = COLOURS[row % len(COLOURS)]
        marker = "o" if len(band.steps) == 1 else ""  # a line through one point would not show
        axes.plot(band.x(x_axis), band.iqm, color=colour, marker=marker, label=_label(config, best))
        axes.fill_between(band.x(x_axis), band.low, band.high, color=colour, alpha=0.15, linewidth=0)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: format_count(value)))
    axes.set_xlabel(X_TITLES[x_axis])
    axes.set_ylabel(printable(best.comparison_group.objective))
    _add_legend(axes)


@contextmanager
def _paper_figure(rows: int, columns: int = 1) -> Iterator[Figure]:
    """A figure with that many panels, as wide as a page. Draw on its `axes` inside the block."""
    with matplotlib.rc_context(_STYLE):
        figure = _NotebookFigure(figsize=(6.75, 3.2 * max(1, rows)), layout="constrained")
        for panel in range(rows * columns):
            axes = figure.add_subplot(rows, columns, panel + 1)
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.25, linewidth=0.5)
        yield figure


def _panel_title(task: str, count: int, top: int) -> str:
    """The task, and how many of its `count` configurations are drawn, if not all."""
    return printable(task) + (f" (best {top} of {count})" if count > top else "")


def draw_figure(rankings: dict[ComparisonGroup, list[ConfigResult]], kind: str, top: int) -> Figure:
    """A figure of the `top` configurations, with a panel for each task."""
    with _paper_figure(len(rankings)) as figure:
        for axes, (group, ranked) in zip(figure.axes, rankings.items(), strict=True):
            if kind == "ranking":
                _draw_ranking(axes, ranked[:top])
            else:
                _draw_curves(axes, ranked, top, "steps" if kind == "curves" else "time")
            axes.set_title(_panel_title(group.task, len(ranked), top))
    return figure


def draw_across_tasks(across: AcrossTasks, top: int) -> Figure:
    """The normalised IQM of the `top` methods, beside their performance profiles."""
    methods = across.methods[:top]
    with _paper_figure(1, 2) as figure:
        iqm_axes, profile_axes = figure.axes
        for row, method in enumerate(methods):
            colour = COLOURS[row % len(COLOURS)]
            _draw_seeds(iqm_axes, Summary([], method.iqm, method.interval), row, colour, fill=colour)
            profile = across.profile(method)
            profile_axes.plot(profile.thresholds, profile.shares, color=colour)
            profile_axes.fill_between(profile.thresholds, profile.low, profile.high, color=colour, alpha=0.15, lw=0)
        iqm_axes.set_yticks(range(len(methods)), [printable(method.label) for method in methods])
        iqm_axes.set_ylim(len(methods) - 0.4, -0.6)
        iqm_axes.set_xlabel("normalised IQM, with 95% interval")
        profile_axes.set_xlabel(PROFILE_TITLES[0])
        profile_axes.set_ylabel(PROFILE_TITLES[1])
        figure.suptitle(_panel_title(f"Over all {len(across.scales)} tasks", len(across.methods), top))
    return figure


def _sweep_positions(axes: Axes, key: str, swept: Sequence[dict[str, Any]]) -> list[float]:
    """Where each condition lies along the axis of `key`: at its value if all are numbers, else in the given order."""
    values = [settings[key] for settings in swept]
    axes.set_xlabel(printable(key))
    if all(isinstance(value, int | float) and not isinstance(value, bool) for value in values):
        if 0 < 100 * min(values) <= max(values):
            axes.set_xscale("log")
            axes.minorticks_off()
            axes.set_xticks(values, map(format_setting, values))
        return values
    texts = [printable(format_setting(value)) for value in values]
    labels = list(dict.fromkeys(texts))
    axes.set_xticks(range(len(labels)), labels)
    return [labels.index(text) for text in texts]


def _draw_sweeps(axes: Axes, sweeps: Sequence[Sequence[ConfigResult]], swept: Sequence[dict[str, Any]]) -> None:
    """The first swept key is the x axis. Each configuration gets a line for each combination of the others."""
    key, *other_keys = swept[0]
    headings = key_headings(other_keys)
    positions = _sweep_positions(axes, key, swept)
    lines: dict[str, list[tuple[float, ConfigResult]]] = {}
    for sweep in sweeps:
        stage = f" (at {format_count(sweep[0].steps)})" if sweep[0].steps != sweeps[0][0].steps else ""
        for config, settings, position in zip(sweep, swept, positions, strict=True):
            others = [f"{headings[other]}={format_setting(settings[other])}" for other in other_keys]
            lines.setdefault(", ".join([config.label + stage, *others]), []).append((position, config))
    for index, (label, points) in enumerate(lines.items()):
        colour = COLOURS[index % len(COLOURS)]
        style = _LINE_STYLES[index // len(COLOURS) % len(_LINE_STYLES)]
        points.sort(key=lambda point: point[0])
        xs = [x for x, _ in points]
        iqms = [math.nan if config.iqm is None else config.iqm for _, config in points]
        lows, highs = zip(
            *(config.interval or (iqm, iqm) for (_, config), iqm in zip(points, iqms, strict=True)), strict=True
        )
        axes.plot(xs, iqms, style, color=colour, marker="o", markersize=4, label=printable(label))
        axes.fill_between(xs, lows, highs, color=colour, alpha=0.15, linewidth=0)
        for x, config in points:
            axes.plot([x] * len(config.scores), config.scores, ".", color=colour, alpha=0.5, markersize=3)
            if config.failed:
                axes.annotate(f"{config.failed} failed", (x, config.iqm or 0), color=colour, fontsize=7)
    axes.set_ylabel(f"{printable(sweeps[0][0].comparison_group.objective)} (IQM, 95% interval, seeds)")
    _add_legend(axes)


def draw_sweeps(tasks: Sequence[Sequence[Sequence[ConfigResult]]], swept: Sequence[dict[str, Any]], top: int) -> Figure:
    """Scores under each of the `swept` settings. `tasks` has those results for each configuration of each task."""
    with _paper_figure(len(tasks)) as figure:
        for axes, sweeps in zip(figure.axes, tasks, strict=True):
            _draw_sweeps(axes, sweeps[:top], swept)
            task = "" if "task" in swept[0] else sweeps[0][0].comparison_group.task
            axes.set_title(_panel_title(task, len(sweeps), top))
    return figure


def figure_bytes(figure: Figure, extension: str) -> bytes:
    """The figure as a file's contents."""
    file = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        figure.savefig(file, format=extension)
    return file.getvalue()
