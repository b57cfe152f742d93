"""Taking the background out of images, which is to them what standardising is to vectors.

What matters in an image is often a few pixels, such as a ball. Beside a bright, unchanging scene, they give the first
layer almost no gradient.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

MAX_CONTRAST = 8  # or in a scene that has been still, the first thing to move would swamp the networks


@dataclass(frozen=True)
class Background:
    """The mean of the first `count` images that a policy learned from. Until it has any, that is an even grey."""

    count: float
    mean: np.ndarray
    """Bytes [height, width, channels]."""
    contrast: np.ndarray
    """The whole number that differences are multiplied by. It brings their spread near 255, which is a network's 1."""

    @classmethod
    def empty(cls, *shape: int) -> "Background":
        return cls(0.0, np.full(shape, 128, np.uint8), np.array(MAX_CONTRAST, np.int16))

    def updated(self, samples: np.ndarray, total: Callable[[np.ndarray], np.ndarray] = np.asarray) -> "Background":
        """Only the first `samples` [N, ...] count, so that what the networks have learned keeps its meaning.

        When several pods each hold some of the samples, `total` sums an array over the pods.
        """
        if self.count:
            return self
        squares = sum(np.square(image, dtype=np.float64).sum() for image in samples)
        sums = total(np.append(samples.sum(axis=0, dtype=np.float64), [squares, len(samples)]))  # in one exchange
        count = float(sums[-1])
        if not count:
            return self
        mean = sums[:-2].reshape(self.mean.shape) / count
        variance = sums[-2] / count / mean.size - np.square(mean).mean()
        contrast = min(round(255 / np.sqrt(max(variance, 1))), MAX_CONTRAST)
        return Background(count, np.rint(mean).astype(np.uint8), np.array(contrast, np.int16))

    @cached_property
    def affine(self) -> tuple[np.ndarray, np.ndarray]:
        """What `normalize` subtracts, and what it then multiplies by."""
        return self.mean.astype(np.float32), self.contrast.astype(np.float32)

    def normalize(self, images: np.ndarray) -> np.ndarray:
        """As int16, which is exact and takes half the memory of floats."""
        difference: np.ndarray = np.subtract(images, self.mean, dtype=np.int16)
        difference *= self.contrast
        return difference
