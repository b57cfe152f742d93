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
from seedpod_trainer.environments.errors import reporting_environment_errors
from seedpod_trainer.evaluation.stored_run import playable
from seedpod_trainer.reporting.writers import add_video

TARGET_FPS = 20  # a task with more steps a second has some left out, so that its video keeps the real speed
MAX_EPISODE_SECONDS = 60
PREVIEW_SECONDS = 10  # how much of a video TensorBoard shows

os.environ.setdefault("SDL_AUDIODRIVER", "dummy")  # or pygame complains of machines with no sound card


def _current_frames(task: str, batch: Batch) -> list[np.ndarray]:
    """What the batch renders at this step, as RGB bytes with even sides, which H.264 needs."""
    frames = []
    with suppress(NotImplementedError):
        frames = batch.render()
    if not frames or any(np.ndim(frame) != 3 or np.shape(frame)[2] < 3 for frame in frames):
        raise InputError(
            f"task: {task} cannot be rendered. Let it take render_mode='rgb_array', and return an array of "
            "height x width x 3 bytes from render()."
        )
    height, width = np.shape(frames[0])[:2]
    padding = [(0, height % 2), (0, width % 2), (0, 0)]
    return [np.pad(np.asarray(frame, np.uint8)[..., :3], padding, "edge") for frame in frames]


def _episode_frames(
    spec: TrainSpec, snapshot: Snapshot, episodes: int, heartbeat: Heartbeat
) -> Iterator[tuple[np.ndarray, float]]:
    """Each frame of the evaluation's first episodes, with the video's frame rate."""
    simulator = Simulator(spec, heartbeat)
    for seed in evaluation_seeds(episodes):
        with (
            reporting_environment_errors(spec.task),
            simulator.evaluation_collector(snapshot, [seed], "rgb_array") as collector,
        ):
            batch = collector.batch
            stride = max(1, round(batch.fps / TARGET_FPS))
            fps = batch.fps / stride
            max_steps = int(MAX_EPISODE_SECONDS * batch.fps)
            for _ in itertools.islice(collector.play(snapshot), 0, max_steps, stride):
                yield from ((frame, fps) for frame in _current_frames(spec.task, batch))
            yield from ((frame, fps) for frame in _current_frames(spec.task, batch))  # after the last step


def _encode_mp4(frames: Iterable[np.ndarray], size: tuple[int, int], fps: float) -> bytes:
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
        frames_with_fps = _episode_frames(spec, snapshot, episodes, heartbeat)
        first, fps = next(frames_with_fps)
        height, width, _ = first.shape
        later_frames = (frame for frame, _ in frames_with_fps)
        # Only the preview is kept in memory. The other frames go straight to the encoder.
        preview = [first]
        if not to:
            preview += itertools.islice(later_frames, int(PREVIEW_SECONDS * fps))
        video = _encode_mp4(itertools.chain(preview, later_frames), (width, height), fps)
    if to:
        return str(write_file(to, video))
    add_video(store, snapshot.step, preview, fps)
    return store.save_render(f"step-{snapshot.step:012d}.mp4", video)
