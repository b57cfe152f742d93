"""From an environment's raw observations to the arrays that the networks read.

An encoded observation maps the name of a *part* to an array with a leading batch axis. `vector` is float32 and each
`image<N>` is uint8, height x width x channels. Parts whose names start with `private-` reach the value network alone.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
PRIVATE = "private-"
MASK_KEY = "action_mask"


def is_image(part: str) -> bool:
    return "image" in part


@dataclass(frozen=True)
class Leaf:
    """One array inside an observation: the keys that lead to it, and the part that it is encoded into.

    With `sizes`, entry i is one of `sizes[i]` options numbered from `starts[i]`, and is encoded one-hot.
    With `low` and `high`, each channel of an image is stretched from those bounds to 0 to 255.
    """

    path: list[str | int]
    part: str
    shape: list[int]
    sizes: list[int] | None = None
    starts: list[int] | None = None
    channels_first: bool = False
    low: list[int] | None = None
    high: list[int] | None = None
    bounds: tuple[np.ndarray, np.ndarray] | None = field(default=None, compare=False, repr=False)
    """Of any other leaf's space, in its dtype. Only making a user's encoder needs them, so no snapshot has them."""

    @property
    def name(self) -> str:
        """For messages, as in `observation['camera']`."""
        return "observation" + "".join(f"[{key!r}]" for key in self.path)

    @property
    def encoded_shape(self) -> tuple[int, ...]:
        """The shape of one encoded frame: (width,) for a vector, and (height, width, channels) for an image."""
        if not is_image(self.part):
            width = sum(self.sizes) if self.sizes else math.prod(self.shape)
            return (width,)
        if self.channels_first:
            return (*self.shape[1:], self.shape[0])
        return (*self.shape, 1) if len(self.shape) == 2 else tuple(self.shape)

    @cached_property
    def stretch(self) -> tuple[np.ndarray, np.ndarray]:
        """For each channel of an image with bounds: what is subtracted, and what it is then multiplied by."""
        low = np.array(self.low, np.float32)
        high = np.array(self.high, np.float32)
        return low, 255 / np.maximum(high - low, 1)

    def extract(self, observations: Sequence[Any], dtype: Any = None) -> np.ndarray:
        """This leaf of each observation, as one array [B, *shape]."""
        try:
            for key in self.path:
                observations = [observation[key] for observation in observations]
            with np.errstate(over="ignore"):  # `encode` reports it
                values = np.array(observations, dtype)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise ValueError(f"{self.name} is missing, or is not an array of shape {tuple(self.shape)}") from error
        if list(values.shape[1:]) != self.shape:
            raise ValueError(f"{self.name} has shape {values.shape[1:]}, but its space has {tuple(self.shape)}")
        return values

    def encode(self, observations: Sequence[Any]) -> np.ndarray:
        """This leaf of each observation, checked and encoded: [B, *encoded_shape]."""
        if is_image(self.part):
            return self._encode_images(self.extract(observations, np.uint8))
        dtype = np.float64 if self.sizes else np.float32  # float32 would confuse options with large numbers
        values = self.extract(observations, dtype).reshape(len(observations), -1)
        if np.count_nonzero(np.isfinite(values)) < values.size:  # faster than all() on small arrays
            exact = self.extract(observations, np.float64)
            if np.isfinite(exact).all():
                raise ValueError(
                    f"{self.name} holds a value of size {np.abs(exact).max():.3g}, and the networks' float32 ends at "
                    "3.4e+38. Scale it down, or take its logarithm, in the environment or a wrapper"
                )
            raise ValueError(f"{self.name} holds NaN or infinity")
        if self.sizes is None:
            return values
        choices = values.astype(np.int64) - np.asarray(self.starts)
        if ((choices < 0) | (choices >= self.sizes)).any():
            raise ValueError(f"{self.name} is outside its space")
        one_hot = np.zeros((len(values), sum(self.sizes)), np.float32)
        first_columns = np.cumsum([0, *self.sizes[:-1]])
        np.put_along_axis(one_hot, choices + first_columns, 1, axis=1)
        return one_hot

    def channels_last(self, images: np.ndarray) -> np.ndarray:
        """Images [B, *shape] as [B, height, width, channels]."""
        return np.moveaxis(images, 1, -1) if self.channels_first else images.reshape(-1, *self.encoded_shape)

    def _encode_images(self, images: np.ndarray) -> np.ndarray:
        images = self.channels_last(images)
        if self.low is None:
            return images
        shift, scale = self.stretch
        return np.rint((images - shift) * scale).clip(0, 255).astype(np.uint8)


@dataclass(frozen=True)
class ObservationLayout:
    """The leaves of an observation space, in a fixed order, and how many frames are stacked."""

    leaves: list[Leaf]
    frames: int = 1

    def public(self) -> "ObservationLayout":
        """Only what the policy sees."""
        return ObservationLayout([leaf for leaf in self.leaves if not leaf.part.startswith(PRIVATE)], self.frames)

    def scaled_like(self, trained: "ObservationLayout") -> "ObservationLayout":
        """This layout with the images' bounds of `trained`, as a policy's weights suit the scaling they learned on."""
        trained_leaves = {leaf.part: leaf for leaf in trained.leaves if is_image(leaf.part)}
        leaves = []
        for leaf in self.leaves:
            other = trained_leaves.get(leaf.part)
            is_same_image = other is not None and other.encoded_shape == leaf.encoded_shape
            leaves.append(replace(leaf, low=other.low, high=other.high) if other and is_same_image else leaf)
        return ObservationLayout(leaves, self.frames)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each part's shape once frames are stacked along its last axis."""
        shapes: dict[str, tuple[int, ...]] = {}
        for leaf in self.leaves:
            *sides, width = leaf.encoded_shape
            width_so_far = shapes[leaf.part][-1] if leaf.part in shapes else 0
            shapes[leaf.part] = (*sides, width_so_far + width * self.frames)
        return shapes

    def blank(self, rows: int) -> Arrays:
        """One frame of zeros in each row."""
        frame = {}
        for part, shape in ObservationLayout(self.leaves, frames=1).shapes().items():
            frame[part] = np.zeros((rows, *shape), np.uint8 if is_image(part) else np.float32)
        return frame

    def encode(self, observations: Sequence[Any]) -> Arrays:
        """One frame of each observation."""
        parts: Arrays = {}
        for leaf in self.leaves:
            encoded = leaf.encode(observations)
            if leaf.part in parts:
                encoded = np.concatenate([parts[leaf.part], encoded], -1)
            parts[leaf.part] = encoded
        return parts

    def stack(self, earlier: Arrays | None, frame: Arrays, restarted: np.ndarray | None = None) -> Arrays:
        """Frame stacking: drop the oldest frame of `earlier`, and append `frame`.

        A row that `restarted` its episode, or every row if there is no `earlier`, is filled with copies of its frame.
        """
        if self.frames == 1:
            return frame
        if earlier is None:
            return {part: np.tile(new, self.frames) for part, new in frame.items()}
        stacked = {}
        for part, new in frame.items():
            # One shift of the whole array is much faster than one for each pixel. What spills over is overwritten.
            width = new.shape[-1]
            stacked[part] = np.roll(earlier[part], -width)
            stacked[part][..., -width:] = new
            if restarted is not None:
                stacked[part][restarted] = np.tile(new[restarted], self.frames)
        return stacked


def mask_in(observation: Any) -> Any:
    """The action mask that an observation carries, if any."""
    is_mapping = type(observation) is not np.ndarray and isinstance(observation, Mapping)  # the first test is faster
    return observation.get(MASK_KEY) if is_mapping else None
