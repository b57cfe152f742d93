"""The forms of picture that `render()` may return."""

import numpy as np
import pytest
from PIL import Image

from seedpod_trainer.environments.frames import UnusableFrameError, rgb_frames

RGB = np.random.default_rng(0).integers(256, size=(5, 7, 3), dtype=np.uint8)
RGBA = np.dstack([RGB, np.full((5, 7), 255, np.uint8)])
GREY = RGB[..., :1].repeat(3, axis=2)

READABLE = {
    "bytes": (RGB, [RGB]),
    "0 to 1": (RGB / 255, [RGB]),
    "0 to 1 in half precision": ((RGB / 255).astype(np.float16), [RGB]),
    "0 to 1, a little over": (np.full((5, 7, 3), 1.001), [np.full((5, 7, 3), 255)]),
    "0 to 255": (RGB.astype(np.float32), [RGB]),
    "integers": (RGB.astype(np.int64), [RGB]),
    "booleans": (RGB > 99, [255 * (RGB > 99)]),
    "channels first": (RGB.transpose(2, 0, 1), [RGB]),
    "rgba": (RGBA, [RGB]),
    "rgba floats, channels first": (RGBA.transpose(2, 0, 1) / 255, [RGB]),
    "grey": (RGB[..., 0], [GREY]),
    "grey, one channel": (RGB[..., :1], [GREY]),
    "grey, channel first": (RGB[np.newaxis, ..., 0], [GREY]),
    "three pixels high": (RGB[:3], [RGB[:3]]),
    "not contiguous": (np.asfortranarray(RGB[::-1])[::-1], [RGB]),
    "nested lists": (RGB.tolist(), [RGB]),
    "a list of rows": (list(RGB), [RGB]),
    "a PIL image": (Image.fromarray(RGB), [RGB]),
    "a list of frames": ([RGB, GREY[:2]], [RGB, GREY[:2]]),
    "a list of grey frames": ([RGB[..., 0]] * 2, [GREY, GREY]),
    "a stack of frames": (np.stack([RGB, GREY]), [RGB, GREY]),
}


@pytest.mark.parametrize("form", READABLE)
def test_each_form_gives_the_same_pixels(form):
    rendered, expected = READABLE[form]
    frames = rgb_frames("task", rendered)
    assert [frame.tolist() for frame in frames] == [frame.tolist() for frame in expected]
    assert all(frame.dtype == np.uint8 and not np.shares_memory(frame, RGB) for frame in frames)


@pytest.mark.parametrize(
    ("rendered", "cause"),
    [
        (None, "no picture"),
        ("+--+", "no picture"),
        ([], "no picture"),
        ((7, 5, RGB), "a tuple that is no array"),
        (RGB.ravel(), r"shape \(105,\)"),
        (RGB[:0], r"shape \(0, 7, 3\)"),
        (RGB[..., :2], r"shape \(5, 7, 2\)"),
        (np.zeros((3, 64, 4)), "first or last"),
        (list(RGB.transpose(2, 0, 1)), "grey frames, or the colours"),
        (RGB * np.nan, "NaN"),
        (RGB / 127.5 - 1, "outside 0 to 1"),
        (RGB * 257.0, "outside 0 to 1"),
        (RGB / 100, "white could be 1 or 255"),
    ],
)
def test_what_is_no_picture_or_has_two_readings_is_refused(rendered, cause):
    with pytest.raises(UnusableFrameError, match=f"task cannot be rendered: .*{cause}"):
        rgb_frames("task", rendered)


def test_bytes_that_are_all_0_or_1_get_a_warning(caplog):
    rgb_frames("task", RGB % 2)
    assert "video is black" in caplog.text
