"""Taking the background out of images, which is to them what standardising is to vectors.

What matters in an image is often a few pixels, such as a ball. Beside a bright, unchanging scene, they give the first
layer almost no gradient.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

CONTRAST = 8  # the networks divide an image by 255, so a difference of 32 from the background becomes about 1


@dataclass(frozen=True)
class Background:
    """The mean of the first `count` images that a policy learned from. Until it has any, that is an even grey."""

    count: float
    mean: np.ndarray
    """Bytes [height, width, channels]."""

    @classmethod
    def empty(cls, *shape: int) -> "Background":
        return cls(0.0, np.full(shape, 128, np.uint8))

    def updated(self, samples: np.ndarray, total: Callable[[np.ndarray], np.ndarray] = np.asarray) -> "Background":
        """Only the first `samples` [N, ...] count, so that what the networks have learned keeps its meaning.

        When several pods each hold some of the samples, `total` sums an array over the pods.
        """
        if self.count:
            return self
        sums_and_count = total(np.append(samples.sum(axis=0, dtype=np.float64), len(samples)))
        count = float(sums_and_count[-1])
        if not count:
            return self
        return Background(count, np.rint(sums_and_count[:-1] / count).astype(np.uint8).reshape(self.mean.shape))

    @cached_property
    def affine(self) -> tuple[np.ndarray, np.ndarray]:
        """What `normalize` subtracts, and what it then multiplies by."""
        return self.mean.astype(np.float32), np.array(CONTRAST, np.float32)

    def normalize(self, images: np.ndarray) -> np.ndarray:
        """As int16, which is exact and takes half the memory of floats."""
        difference: np.ndarray = np.subtract(images, self.mean, dtype=np.int16)
        difference *= CONTRAST
        return difference
