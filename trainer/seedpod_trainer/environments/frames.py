"""Reading what an environment's `render()` returns as RGB images. Videos and `seedpod check` both use this."""

import logging
from typing import Any

import numpy as np

from seedpod_core.errors import InputError

_CHANNEL_COUNTS = (1, 3, 4)  # grey, RGB and RGBA
_TOLERANCE = 0.01  # the share of its range by which a value may overshoot, as rounding and resampling make it do
_DIMMEST_PEAK = 8  # values that pass 1 and stay below this could be overexposed on one scale, or black on the other


class UnusableFrameError(InputError):
    """`render()` gave something that is no picture, or that could be read in two ways."""

    def __init__(self, task: str, gave: str) -> None:
        super().__init__(task, gave)  # which lets it be pickled, and so leave a simulator process
        self.task = task
        self.gave = gave

    def __str__(self) -> str:
        return (
            f"task: {self.task} cannot be rendered: render() gave {self.gave}. Let it take render_mode='rgb_array', "
            "and return an array of height x width x 3 bytes from render()."
        )


def split_frames(task: str, rendered: Any) -> list[np.ndarray]:
    """The frames in one result of `render()`, as new arrays of height x width x 1 or 3. Their values are unchanged."""
    if _is_list_of_frames(rendered):
        if len(rendered) == 3 and all(part.ndim == 2 for part in rendered):
            raise UnusableFrameError(task, "three arrays that could be grey frames, or the colours of one frame")
        return [frame for part in rendered for frame in split_frames(task, part)]
    try:
        array = np.asarray(rendered)
    except (ValueError, TypeError):
        raise UnusableFrameError(task, f"a {type(rendered).__name__} that is no array") from None
    if array.dtype.kind not in "buif":
        raise UnusableFrameError(task, "no picture")
    frames = array if array.ndim == 4 else [array]
    return [_channels_last(task, frame)[..., :3].copy() for frame in frames]


def _is_list_of_frames(rendered: Any) -> bool:
    """Whether it is a list of frames, which may differ in size, as opposed to one frame's rows of pixels."""
    if not isinstance(rendered, list | tuple) or not all(isinstance(part, np.ndarray) for part in rendered):
        return False
    return all(part.ndim == 3 or (part.ndim == 2 and part.shape[1] not in _CHANNEL_COUNTS) for part in rendered)


def _channels_last(task: str, frame: np.ndarray) -> np.ndarray:
    if frame.size and frame.ndim == 2:
        return frame[..., np.newaxis]
    if frame.size and frame.ndim == 3:
        may_be_first = frame.shape[0] in _CHANNEL_COUNTS
        may_be_last = frame.shape[2] in _CHANNEL_COUNTS
        if frame.shape[2] == 3 or (may_be_last and not may_be_first):  # height x width x 3 is Gymnasium's rule
            return frame
        if may_be_first and may_be_last:
            raise UnusableFrameError(task, f"the shape {frame.shape}, whose channels could be first or last")
        if may_be_first:
            return frame.transpose(1, 2, 0)
    raise UnusableFrameError(task, f"an array of shape {frame.shape}, which is no picture")


class ColourScale:
    """Turns one video's frames into RGB bytes. Frames that are not bytes run from 0 to 1, or from 0 to 255.

    One frame cannot tell which, since it may be dark. So the scale is 0 to 1 until a greater value is seen.
    """

    def __init__(self, task: str) -> None:
        self._task = task
        self._peak = 0.0
        self._byte_peak = 0
        self.misread_earlier_frames = False
        """Set when the scale proves to be 0 to 255 after frames, not all black, were read as 0 to 1."""

    @property
    def _white(self) -> int:
        return 255 if self._peak > 1 + _TOLERANCE else 1

    def to_rgb(self, frame: np.ndarray) -> np.ndarray:
        """A frame from `split_frames` as height x width x 3 bytes."""
        if frame.dtype == np.uint8:
            self._byte_peak = max(self._byte_peak, int(frame.max()))
        else:
            frame = self._to_bytes(frame.astype(np.float64))
        return frame if frame.shape[2] == 3 else frame.repeat(3, axis=2)

    def _to_bytes(self, frame: np.ndarray) -> np.ndarray:
        if not np.isfinite(frame).all():
            raise UnusableFrameError(self._task, "NaN or infinity")
        lowest = float(frame.min())
        highest = float(frame.max())
        used_unit_scale = self._white == 1 and self._peak > 0
        self._peak = max(self._peak, highest)
        if used_unit_scale and self._white == 255:
            self.misread_earlier_frames = True
        if lowest < -_TOLERANCE * self._white or highest > (1 + _TOLERANCE) * self._white:
            raise UnusableFrameError(self._task, f"values from {lowest:g} to {highest:g}, outside 0 to 1 and 0 to 255")
        return np.rint(frame * (255 / self._white)).clip(0, 255).astype(np.uint8)

    def check_whole_video(self) -> None:
        """After the last frame: refuse values that fit neither scale well."""
        if self._white == 255 and self._peak < _DIMMEST_PEAK:
            raise UnusableFrameError(self._task, f"values up to {self._peak:g}, so white could be 1 or 255")
        if self._byte_peak == 1:
            logging.getLogger("seedpod").warning(
                "%s renders bytes that are all 0 or 1, so its video is black. White is 255.", self._task
            )


def rgb_frames(task: str, rendered: Any) -> list[np.ndarray]:
    """The frames that a video of this one result of `render()` would have, or an UnusableFrameError."""
    scale = ColourScale(task)
    frames = [scale.to_rgb(frame) for frame in split_frames(task, rendered)]
    if not frames:
        raise UnusableFrameError(task, "no picture")
    scale.check_whole_video()
    return frames
