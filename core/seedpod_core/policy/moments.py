"""Running means and variances, in which every sample counts alike however the samples were batched."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

CLIP = 5.0


@dataclass(frozen=True)
class RunningMoments:
    """The count, mean and variance of all samples so far, in float64."""

    count: float
    mean: np.ndarray
    variance: np.ndarray

    @classmethod
    def empty(cls, *shape: int) -> "RunningMoments":
        return cls(0.0, np.zeros(shape), np.ones(shape))

    def updated(self, samples: np.ndarray, total: Callable[[np.ndarray], np.ndarray] = np.asarray) -> "RunningMoments":
        """With `samples` [N, ...] added (Chan et al. 1979). `total` sums an array over all who hold samples."""
        samples = samples.astype(np.float64)
        sums = total(np.append(samples.sum(axis=0), len(samples)))
        added = float(sums[-1])
        if not added:
            return self
        mean = sums[:-1].reshape(self.mean.shape) / added
        squares = total(np.square(samples - mean).sum(axis=0))
        count, shift = self.count + added, mean - self.mean
        squares = squares + self.variance * self.count + np.square(shift) * self.count * added / count
        return RunningMoments(count, self.mean + shift * added / count, squares / count)

    @cached_property
    def affine(self) -> tuple[np.ndarray, np.ndarray]:
        """What `normalize` subtracts, and what it then multiplies by."""
        return self.mean.astype(np.float32), (1 / np.sqrt(self.variance + 1e-8)).astype(np.float32)

    def normalize(self, x: np.ndarray) -> np.ndarray:
        shift, scale = self.affine
        return np.minimum(np.maximum((x - shift) * scale, -CLIP), CLIP)
