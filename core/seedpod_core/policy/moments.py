"""Running means and variances, in which every sample counts alike however the samples were batched."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

CLIP = 5.0  # normalised values are kept within this many standard deviations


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
        """These moments with `samples` [N, ...] added, by the parallel formula of Chan et al. 1979.

        When several pods each hold some of the samples, `total` sums an array over the pods.
        """
        samples = samples.astype(np.float64)
        sums_and_count = total(np.append(samples.sum(axis=0), len(samples)))  # joined, to take one exchange
        batch_count = float(sums_and_count[-1])
        if not batch_count:
            return self
        batch_mean = sums_and_count[:-1].reshape(self.mean.shape) / batch_count
        batch_squares = total(np.square(samples - batch_mean).sum(axis=0))
        count = self.count + batch_count
        delta = batch_mean - self.mean
        squares = batch_squares + self.variance * self.count + np.square(delta) * self.count * batch_count / count
        return RunningMoments(count, self.mean + delta * batch_count / count, squares / count)

    @cached_property
    def affine(self) -> tuple[np.ndarray, np.ndarray]:
        """What `normalize` subtracts, and what it then multiplies by."""
        scale = 1 / np.sqrt(self.variance + 1e-8)
        return self.mean.astype(np.float32), scale.astype(np.float32)

    def normalize(self, x: np.ndarray) -> np.ndarray:
        shift, scale = self.affine
        return np.minimum(np.maximum((x - shift) * scale, -CLIP), CLIP)  # faster than np.clip on small arrays
