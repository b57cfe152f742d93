"""Chooses the videos that fit into the report's page, and reads them."""

import base64
import re
from typing import NamedTuple

from seedpod.reports.formatting import format_count
from seedpod.reports.records import ConfigResult, RunResult
from seedpod_core.store import open_store

_MAX_BYTES = 30 * 2**20
_MAX_VIDEOS = 48  # browsers allow a page only so many players


class EmbeddedVideo(NamedTuple):
    """A run's video. `data` is the file in base64."""

    run: RunResult
    caption: str
    data: str


def _caption(file_name: str) -> str:
    step = re.search(r"step-(\d+)", file_name)
    if step is None:
        return file_name.rpartition("/")[2]
    return f"rendered at {format_count(int(step[1]))}"


def embed_videos(configs: list[ConfigResult]) -> dict[str, list[EmbeddedVideo]]:
    """Each run's latest video, by its configuration's label. The best configurations go first, while there is room."""
    videos: dict[str, list[EmbeddedVideo]] = {}
    bytes_read = 0
    videos_read = 0
    for config in sorted(configs, key=lambda config: config.rank):
        for run in config.runs:
            if bytes_read >= _MAX_BYTES or videos_read == _MAX_VIDEOS:
                return videos
            if not run.videos:
                continue
            file_name = run.videos[-1].removeprefix(f"{run.location}/")
            data = open_store(run.location).read(file_name)
            bytes_read += len(data)
            videos_read += 1
            if len(data) <= _MAX_BYTES:
                video = EmbeddedVideo(run, _caption(file_name), base64.b64encode(data).decode())
                videos.setdefault(config.label, []).append(video)
    return videos
