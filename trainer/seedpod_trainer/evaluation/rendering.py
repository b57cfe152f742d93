"""Videos of a stored policy, made with no display."""

import itertools
import logging
import os
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from seedpod_core.errors import SeedpodError
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.runs import RunStore
from seedpod_core.runs.video_names import video_name
from seedpod_core.spec.train import TrainSpec
from seedpod_core.writing import write_file
from seedpod_trainer.collection.workers.pool import evaluation_seeds
from seedpod_trainer.environments.batch import Heartbeat
from seedpod_trainer.environments.frames import ColourScale, UnusableFrameError
from seedpod_trainer.evaluation.mp4_encoder import encode_mp4
from seedpod_trainer.evaluation.stored_run import playable
from seedpod_trainer.evaluation.video_simulator import play_episodes
from seedpod_trainer.reporting.writers import add_video

PREVIEW_SECONDS = 10  # how much of a video TensorBoard shows

os.environ.setdefault("SDL_AUDIODRIVER", "dummy")  # or pygame complains of machines with no sound card


class _EncodedVideo(NamedTuple):
    mp4: bytes
    first_frames: list[np.ndarray]
    fps: float


def render(
    store: RunStore,
    checkpoint: str | int,
    episodes: int,
    trust_code: bool,
    to: Path | None,
    heartbeat: Heartbeat,
    *,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> str:
    """Make an MP4 and return where it is: at `to`, or else in the run.

    TensorBoard shows a stored video too, unless `seed` or `settings` make it differ from the run's evaluation.
    """
    has_preview = not (to or settings) and seed is None
    preview_seconds = PREVIEW_SECONDS if has_preview else 0
    seeds = evaluation_seeds(episodes, seed)
    with playable(store, checkpoint, trust_code, settings) as (spec, snapshot):
        scale = ColourScale(spec.task)
        try:
            video = _play_and_encode(spec, snapshot, seeds, scale, preview_seconds, heartbeat)
            scale.check_whole_video()
            if scale.misread_earlier_frames:  # the second time, the scale is known from the first frame on
                video = _play_and_encode(spec, snapshot, seeds, scale, preview_seconds, heartbeat)
        except OSError as error:
            raise SeedpodError(f"cannot make the video: {error}. Check the temporary folder, TMPDIR.") from error
    if to:
        return str(write_file(to, video.mp4))
    url = store.save_render(video_name(snapshot.step, seed, settings), video.mp4)
    if has_preview:
        add_video(store, snapshot.step, video.first_frames, video.fps)
    return url


def as_video_error(error: Exception) -> SeedpodError:
    """What to report for one run of several. An unforeseen error must not cost the others their videos either."""
    if isinstance(error, SeedpodError):
        return error
    return SeedpodError(f"{error!r}\n{''.join(traceback.format_exception(error)).rstrip()}")


def _play_and_encode(
    spec: TrainSpec, snapshot: Snapshot, seeds: range, scale: ColourScale, preview_seconds: int, heartbeat: Heartbeat
) -> _EncodedVideo:
    with closing(play_episodes(spec, snapshot, seeds, heartbeat)) as steps:
        first_step = next((step for step in steps if step.frames), None)
        if first_step is None:
            raise UnusableFrameError(spec.task, "no picture")
        rgb_frames = (scale.to_rgb(frame) for step in itertools.chain([first_step], steps) for frame in step.frames)
        frames = _at_one_even_size(spec.task, rgb_frames)
        # Only the preview is kept in memory. The other frames go straight to the encoder.
        first_frames = list(itertools.islice(frames, 1 + int(preview_seconds * first_step.fps)))
        height, width, _ = first_frames[0].shape
        mp4 = encode_mp4(itertools.chain(first_frames, frames), (width, height), first_step.fps, heartbeat)
    return _EncodedVideo(mp4, first_frames, first_step.fps)


def _at_one_even_size(task: str, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The frames, scaled to the size of the first, and then padded to the even sides that H.264 needs."""
    first_shape = None
    has_warned = False
    for frame in frames:
        first_shape = first_shape or frame.shape
        height, width, _ = first_shape
        if frame.shape != first_shape:
            if not has_warned:
                logging.getLogger("seedpod").warning(
                    "the frames of %s change in size. The video scales them to the first, %d x %d.", task, width, height
                )
                has_warned = True
            frame = np.asarray(Image.fromarray(frame).resize((width, height)))
        yield np.pad(frame, [(0, height % 2), (0, width % 2), (0, 0)], "edge")
