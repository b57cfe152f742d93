"""The report as one HTML page. Jinja escapes every value, and the page's own policy forbids it any request."""

import base64
import hashlib
import re
import shlex
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2

from seedpod.reports import svg_charts as charts
from seedpod.reports import tables, words
from seedpod.reports.curves import joined_curves
from seedpod.reports.ranking import verdict
from seedpod.reports.records import ConfigResult, RunResult
from seedpod_core import __version__
from seedpod_core.store import open_store

if TYPE_CHECKING:
    from seedpod.reports.results import Results

_VIDEO_BYTES = 30 * 2**20
_MOST_VIDEOS = 48  # browsers allow a page only so many players


class Clip(NamedTuple):
    """A run's video, in base64."""

    run: RunResult
    caption: str
    data: str


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("seedpod.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (words.figure, words.short, words.between, words.counted, words.spelt, shlex.quote)
    environment.filters |= {function.__name__: function for function in filters}
    environment.globals["colours"] = charts.COLOURS
    return environment


def _asset(name: str) -> str:
    return files("seedpod.reports").joinpath("templates", name).read_text(encoding="utf-8")


def _caption(name: str) -> str:
    step = re.search(r"step-(\d+)", name)
    return f"filmed at {words.short(int(step[1]))}" if step else name.rpartition("/")[2]


def _clips(results: "Results") -> dict[str, list[Clip]]:
    """By configuration's label: each run's furthest video, the best configurations first, while there is room."""
    clips: dict[str, list[Clip]] = {}
    room, count = _VIDEO_BYTES, 0
    for config in sorted(results.configs, key=lambda config: config.rank):
        for run in (run for run in config.runs if run.videos):
            if room <= 0 or count == _MOST_VIDEOS:
                return clips
            name = run.videos[-1].removeprefix(f"{run.location}/")
            data = open_store(run.location).read(name)
            room, count = room - len(data), count + 1
            if len(data) <= _VIDEO_BYTES:
                clip = Clip(run, _caption(name), base64.b64encode(data).decode())
                clips.setdefault(config.label, []).append(clip)
    return clips


def _section(ranked: list[ConfigResult], clips: dict[str, list[Clip]]) -> dict[str, Any]:
    curves = joined_curves(ranked)
    runs = [(config, run) for config in ranked for run in config.runs]
    shown = [(config, clips[config.label]) for config in ranked if config.label in clips]
    return {
        "comparison_group": ranked[0].comparison_group,
        "ranked": ranked,
        "verdict": verdict(ranked),
        "columns": {key: end for key, end in tables.parameter_keys(ranked).items() if key != "task"},
        "strip": charts.strip(ranked),
        "charts": [charts.chart(ranked, curves, "steps"), charts.chart(ranked, curves, "time")],
        "troubled": [(config, run) for config, run in runs if run.phase == "failed" or run.collapsed],
        "copies": sorted((config for config in ranked if config.parent), key=lambda config: (config.born, config.name)),
        "clips": shown,
        "left_out": sum(bool(run.videos) for _, run in runs) - sum(len(found) for _, found in shown),
    }


def page(results: "Results", videos: bool) -> str:
    """The whole page."""
    clips, script = _clips(results) if videos else {}, _asset("page.js")
    return (
        _templates()
        .get_template("page.html.j2")
        .render(
            results=results,
            sections=[_section(ranked, clips) for ranked in results.rankings.values()],
            trained=sum(run.trained for run in results.runs),
            style=_asset("page.css"),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            made=f"seedpod {__version__}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        )
    )


def fragment(results: "Results") -> str:
    """The rankings alone, for a notebook, whose own styles they leave alone."""
    sections = [
        {"ranked": ranked, "verdict": verdict(ranked), "columns": tables.parameter_keys(ranked)}
        for ranked in results.rankings.values()
    ]
    template = _templates().get_template("notebook.html.j2")
    return template.render(results=results, sections=sections, seed_scores=tables.seed_scores)
