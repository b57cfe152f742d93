"""Videos in TensorBoard, whose Images tab plays GIFs and nothing else."""

import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image
from tensorboard.compat.proto.summary_pb2 import Summary

from seedpod_core.runs import RunStore
from seedpod_trainer.reporting.writers.event_records import record

_MAX_SIZE = (240, 240)
_MAX_FPS = 15
_MAX_FRAMES = 150


def add_video(store: RunStore, step: int, frames: Sequence[np.ndarray], fps: float) -> None:
    """Add a small preview of the start of a video. `frames` are height x width x 3, uint8."""
    stride = math.ceil(fps / _MAX_FPS)
    images = [_thumbnail(frame) for frame in frames[: stride * _MAX_FRAMES : stride]]
    gif = io.BytesIO()
    images[0].save(gif, "GIF", save_all=True, append_images=images[1:], duration=1000 * stride / fps, loop=0)
    width, height = images[0].size
    image = Summary.Image(height=height, width=width, colorspace=3, encoded_image_string=gif.getvalue())
    store.save_video_events(step, record(step, summary=Summary(value=[Summary.Value(tag="video", image=image)])))


def _thumbnail(frame: np.ndarray) -> Image.Image:
    image = Image.fromarray(frame).convert("RGB")
    image.thumbnail(_MAX_SIZE)
    return image.quantize(method=Image.Quantize.FASTOCTREE)
