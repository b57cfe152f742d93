"""The report as HTML. Jinja escapes every value, and the page's content security policy forbids any request."""

import base64
import hashlib
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from seedpod.reports import charts, commands, formatting, tables
from seedpod.reports.across_tasks import AcrossTasks
from seedpod.reports.learning_notes import learning_notes
from seedpod.reports.records import ConfigResult, StudyInfo
from seedpod.reports.seed_plots import ScoreScale, stacked_dots
from seedpod.reports.verdict import verdict
from seedpod.reports.videos import EmbeddedVideo, embed_videos
from seedpod_core import __version__


def _sha256(script: str) -> str:
    """How a content security policy names a script that may run."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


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
        "relative_location": commands.relative_location,
        "sha256": _sha256,
    }
    environment.globals |= {
        "colours": charts.COLOURS,
        "commands": commands,
        "learning_notes": learning_notes,
        "seed_scores": tables.seed_scores,
        "setting_cell": tables.setting_cell,
        "short_name": tables.short_name,
        "stacked_dots": stacked_dots,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _read_asset(name: str) -> str:
    return files("seedpod.reports").joinpath("templates", name).read_text(encoding="utf-8")


def _scripts(has_charts: bool) -> list[str]:
    """The page's own script, after Plotly's if it is needed. Plotly's Python package is used only for that file."""
    own = _read_asset("charts.js") + _read_asset("page.js")
    if not has_charts:
        return [own]
    return [files("plotly").joinpath("package_data", "plotly.min.js").read_text(encoding="utf-8"), own]


def _across_tasks_section(across: AcrossTasks | None) -> dict[str, Any]:
    if across is None:
        return {"across": None}
    ends = [end for method in across.methods for end in method.interval or (method.iqm,)]
    return {"across": across, "across_scale": ScoreScale.around(ends), "profile_chart": charts.profile_chart(across)}


def _task_section(ranked: list[ConfigResult], videos: dict[str, list[EmbeddedVideo]]) -> dict[str, Any]:
    """The values that the template needs for one task's part of the page."""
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
        "score_scale": ScoreScale.around(run.score for _, run in runs if run.score is not None),
        "charts": charts.curve_charts(ranked),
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
    across_tasks: AcrossTasks | None,
    with_videos: bool,
) -> str:
    """The whole page, with a section for each task's ranking."""
    configs = [config for ranked in rankings for config in ranked]
    videos = embed_videos(configs) if with_videos else {}
    sections = [_task_section(ranked, videos) for ranked in rankings]
    template = _templates().get_template("page.html.j2")
    return template.render(
        studies=studies,
        status=status,
        config_count=len(configs),
        run_counts=run_counts,
        warnings=warnings,
        steps_trained=sum(run.trained for config in configs for run in config.runs),
        differences=differences,
        sections=sections,
        style=_read_asset("page.css"),
        scripts=_scripts(has_charts=across_tasks is not None or any(section["charts"] for section in sections)),
        footer=f"seedpod {__version__}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        **_across_tasks_section(across_tasks),
    )


def render_for_notebook(
    rankings: list[list[ConfigResult]], across: AcrossTasks | None, run_counts: str, warnings: list[str]
) -> str:
    """Only the ranking tables, with no styles that could clash with the notebook's."""
    sections = [
        {"ranked": ranked, "verdict": verdict(ranked), "columns": tables.headings_within_task(ranked)}
        for ranked in rankings
    ]
    template = _templates().get_template("notebook.html.j2")
    return template.render(sections=sections, across=across, run_counts=run_counts, warnings=warnings)
