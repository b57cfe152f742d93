"""A simulator's part of a video: playing an episode, and calling `render()` at some of its steps."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seedpod_core.policy.snapshot import Snapshot
from seedpod_trainer.collection.collector import BatchCollector
from seedpod_trainer.environments.batch import Heartbeat
from seedpod_trainer.environments.frames import UnusableFrameError, split_frames

TARGET_FPS = 20  # a task with more steps a second has some left out, so that its video keeps the real speed
MAX_EPISODE_SECONDS = 60


class RenderedStep(NamedTuple):
    """The frames of one step, as `split_frames` gives them, and the frame rate of their video."""

    frames: list[np.ndarray]
    fps: float


def rendered_steps(
    task: str, collector: BatchCollector, snapshot: Snapshot, heartbeat: Heartbeat
) -> Iterator[RenderedStep]:
    """Play the collector's episode."""
    batch = collector.batch
    stride = max(1, round(batch.fps / TARGET_FPS))
    max_steps = int(MAX_EPISODE_SECONDS * batch.fps)

    def render() -> RenderedStep:
        heartbeat()
        try:
            results = batch.render()
        except NotImplementedError:
            raise UnusableFrameError(task, "no picture") from None
        frames = [frame for result in results for frame in split_frames(task, result)]
        return RenderedStep(frames, batch.fps / stride)

    for _ in itertools.islice(collector.play(snapshot), 0, max_steps, stride):
        yield render()
    yield render()  # after the last step
