"""Videos of a stored policy, made with no display."""

import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from seedpod_core.errors import InputError
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.runs import RunStore
from seedpod_core.spec.train import TrainSpec
from seedpod_core.writing import write_file
from seedpod_trainer.collection.simulator import Simulator
from seedpod_trainer.collection.workers.pool import evaluation_seeds
from seedpod_trainer.environments.batch import Batch, Heartbeat
from seedpod_trainer.environments.errors import blamed_on
from seedpod_trainer.evaluation.stored_run import playable
from seedpod_trainer.reporting.writers import add_video

FRAMES_PER_SECOND = 20  # at about most: a faster task has steps left out, and keeps its real speed
LONGEST_EPISODE_SECONDS = 60
PREVIEW_SECONDS = 10

os.environ.setdefault("SDL_AUDIODRIVER", "dummy")  # or pygame complains of machines with no sound card


def _pictures(task: str, batch: Batch) -> list[np.ndarray]:
    frames = []
    with suppress(NotImplementedError):
        frames = batch.render()
    if not frames or any(np.ndim(frame) != 3 or np.shape(frame)[2] < 3 for frame in frames):
        raise InputError(
            f"task: {task} cannot be filmed. Let it take render_mode='rgb_array', and return an array of "
            "height x width x 3 bytes from render()."
        )
    even = [(0, size % 2) for size in np.shape(frames[0])[:2]]  # H.264 needs even sides
    return [np.pad(np.asarray(frame, np.uint8)[..., :3], [*even, (0, 0)], "edge") for frame in frames]


def _frames(
    spec: TrainSpec, snapshot: Snapshot, episodes: int, heartbeat: Heartbeat
) -> Iterator[tuple[np.ndarray, float]]:
    """Each picture, with the rate at which to show them."""
    for seed in evaluation_seeds(episodes):
        with blamed_on(spec.task), Simulator(spec, heartbeat).trial(snapshot, [seed], "rgb_array") as collector:
            batch = collector.batch
            stride = max(1, round(batch.fps / FRAMES_PER_SECOND))
            moments = itertools.islice(collector.play(snapshot), 0, int(LONGEST_EPISODE_SECONDS * batch.fps), stride)
            for _ in itertools.chain(moments, ["the end"]):
                yield from ((picture, batch.fps / stride) for picture in _pictures(spec.task, batch))


def _encode(frames: Iterable[np.ndarray], size: tuple[int, int], fps: float) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video.mp4")
        options = ["-crf", "26", "-preset", "veryfast", "-threads", "1", "-movflags", "+faststart"]
        encoder = imageio_ffmpeg.write_frames(
            str(path), size, fps=fps, quality=None, macro_block_size=2, ffmpeg_log_level="error", output_params=options
        )
        with closing(encoder):
            encoder.send(None)
            for frame in frames:
                encoder.send(frame)
        return path.read_bytes()


def render(
    store: RunStore, checkpoint: str | int, episodes: int, trust_code: bool, to: Path | None, heartbeat: Heartbeat
) -> str:
    """Make an MP4 and return where it is: at `to`, or else in the run, which then shows it in TensorBoard too."""
    with playable(store, checkpoint, trust_code) as (spec, snapshot):
        film = _frames(spec, snapshot, episodes, heartbeat)
        first, fps = next(film)
        frames = (frame for frame, _ in film)
        preview = [first, *itertools.islice(frames, 0 if to else int(PREVIEW_SECONDS * fps))]
        video = _encode(itertools.chain(preview, frames), (first.shape[1], first.shape[0]), fps)
    if to:
        return str(write_file(to, video))
    add_video(store, snapshot.step, preview, fps)
    return store.save_render(f"step-{snapshot.step:012d}.mp4", video)
