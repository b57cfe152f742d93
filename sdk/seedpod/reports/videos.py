"""Chooses the videos that fit into the report's page, and reads them."""

import base64
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from seedpod.reports.formatting import format_count, format_score
from seedpod.reports.records import ConfigResult, RunResult
from seedpod_core.quota import cpu_quota
from seedpod_core.store import open_store

_MAX_BYTES = 30 * 2**20
_MAX_VIDEOS = 48  # browsers allow a page only so many players
_POSTER_SECONDS = 20


class EmbeddedVideo(NamedTuple):
    """A run's video. `data` is the file in base64, and `poster` its first frame as a JPEG, if it can be decoded."""

    run: RunResult
    caption: str
    data: str
    poster: str | None


def _caption(config: ConfigResult, run: RunResult, file_name: str) -> str:
    """The step and the score of the checkpoint that is shown, which need not be the final one."""
    match = re.search(r"step-(\d+)", file_name)
    if match is None:
        return file_name.rpartition("/")[2]
    step = int(match[1])
    score = next((point.score for point in run.curve if point.step == step), None)
    if score is None:
        return f"at step {format_count(step)}, which was not scored"
    return f"{config.comparison_group.objective} {format_score(score)} at step {format_count(step)}"


def _poster(video: bytes) -> str | None:
    import imageio_ffmpeg

    with tempfile.TemporaryDirectory(prefix="seedpod-poster-") as folder:
        path = Path(folder, "video.mp4")  # ffmpeg may have to seek, which a pipe does not allow
        # The format is fixed, since a file in a stranger's output could be a playlist of other files.
        options = ["-loglevel", "quiet", "-threads", "1", "-f", "mp4", "-i", str(path), "-frames:v", "1"]
        options += ["-vf", "scale='min(480,iw)':-2", "-q:v", "5", "-f", "mjpeg", "-"]
        try:
            path.write_bytes(video)
            command = [imageio_ffmpeg.get_ffmpeg_exe(), *options]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_POSTER_SECONDS)
        except (OSError, RuntimeError, subprocess.TimeoutExpired):  # RuntimeError: there is no ffmpeg
            return None
    return base64.b64encode(done.stdout).decode() or None


def _read_videos(configs: list[ConfigResult]) -> list[tuple[ConfigResult, RunResult, bytes]]:
    """Each run's latest video. The best configurations go first, while there is room."""
    videos = []
    bytes_read = 0
    runs = [(config, run) for config in sorted(configs, key=lambda config: config.rank) for run in config.runs]
    for config, run in [(config, run) for config, run in runs if run.videos][:_MAX_VIDEOS]:
        if bytes_read >= _MAX_BYTES:
            break
        data = open_store(run.location).read(run.videos[-1].removeprefix(f"{run.location}/"))
        bytes_read += len(data)
        if len(data) <= _MAX_BYTES:
            videos.append((config, run, data))
    return videos


def embed_videos(configs: list[ConfigResult]) -> dict[str, list[EmbeddedVideo]]:
    """The videos for the page, by their configuration's label."""
    read = _read_videos(configs)
    with ThreadPoolExecutor(cpu_quota()) as pool:
        posters = list(pool.map(_poster, [data for _, _, data in read]))
    videos: dict[str, list[EmbeddedVideo]] = {}
    for (config, run, data), poster in zip(read, posters, strict=True):
        video = EmbeddedVideo(run, _caption(config, run, run.videos[-1]), base64.b64encode(data).decode(), poster)
        videos.setdefault(config.label, []).append(video)
    return videos
