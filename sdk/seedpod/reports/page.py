"""The report as HTML. Jinja escapes every value, and the page's content security policy forbids any request."""

import base64
import hashlib
import shlex
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from seedpod.reports import formatting, svg_charts, tables
from seedpod.reports.curves import curves_by_location
from seedpod.reports.records import ConfigResult, StudyInfo
from seedpod.reports.verdict import verdict
from seedpod.reports.videos import EmbeddedVideo, embed_videos
from seedpod_core import __version__


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("seedpod.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": formatting.counted,
        "format_count": formatting.format_count,
        "format_interval": formatting.format_interval,
        "format_score": formatting.format_score,
        "format_setting": formatting.format_setting,
        "shell_quote": shlex.quote,
    }
    environment.globals["colours"] = svg_charts.COLOURS
    return environment


def _read_asset(name: str) -> str:
    return files("seedpod.reports").joinpath("templates", name).read_text(encoding="utf-8")


def _task_section(ranked: list[ConfigResult], videos: dict[str, list[EmbeddedVideo]]) -> dict[str, Any]:
    """The values that the template needs for one task's part of the page."""
    curves = curves_by_location(ranked)
    runs = [(config, run) for config in ranked for run in config.runs]
    copies = [config for config in ranked if config.parent]
    shown_videos = [(config, videos[config.label]) for config in ranked if config.label in videos]
    shown_count = sum(len(config_videos) for _, config_videos in shown_videos)
    runs_with_videos = [run for _, run in runs if run.videos]
    return {
        "comparison_group": ranked[0].comparison_group,
        "ranked": ranked,
        "verdict": verdict(ranked),
        "columns": tables.headings_within_task(ranked),
        "score_scale": svg_charts.ranking_scale(ranked),
        "charts": [svg_charts.curve_chart(ranked, curves, "steps"), svg_charts.curve_chart(ranked, curves, "time")],
        "failed_or_collapsed": [(config, run) for config, run in runs if run.phase == "failed" or run.collapsed],
        "copies": sorted(copies, key=lambda config: (config.copied_at, config.name)),
        "videos": shown_videos,
        "videos_left_out": len(runs_with_videos) - shown_count,
    }


def render_page(
    rankings: list[list[ConfigResult]],
    *,
    studies: list[StudyInfo],
    status: str,
    run_counts: str,
    warnings: list[str],
    differences: dict[str, list[Any]],
    with_videos: bool,
) -> str:
    """The whole page, with a section for each task's ranking."""
    configs = [config for ranked in rankings for config in ranked]
    videos = embed_videos(configs) if with_videos else {}
    script = _read_asset("page.js")
    script_hash = hashlib.sha256(script.encode()).digest()
    template = _templates().get_template("page.html.j2")
    return template.render(
        studies=studies,
        status=status,
        config_count=len(configs),
        run_counts=run_counts,
        warnings=warnings,
        steps_trained=sum(run.trained for config in configs for run in config.runs),
        differences=differences,
        sections=[_task_section(ranked, videos) for ranked in rankings],
        style=_read_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(script_hash).decode(),
        footer=f"seedpod {__version__}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    )


def render_for_notebook(rankings: list[list[ConfigResult]], run_counts: str, warnings: list[str]) -> str:
    """Only the ranking tables, with no styles that could clash with the notebook's."""
    sections = [
        {"ranked": ranked, "verdict": verdict(ranked), "columns": tables.parameter_headings(ranked)}
        for ranked in rankings
    ]
    template = _templates().get_template("notebook.html.j2")
    return template.render(sections=sections, run_counts=run_counts, warnings=warnings, seed_scores=tables.seed_scores)
