"""Converting *raw* actions, as the network gives them, to the ones that an environment takes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

UNBOUNDED = 1e6  # people write float32's largest value for "no bound"


@dataclass(frozen=True)
class ActionLayout:
    """An action space: a Box with bounds `low` and `high`, or independent discrete choices.

    Choice i has `sizes[i]` options, numbered from `starts[i]`. All four lists are flat.
    """

    shape: list[int]
    dtype: str
    low: list[float] | None = None
    high: list[float] | None = None
    sizes: list[int] | None = None
    starts: list[int] | None = None

    @property
    def dimensions(self) -> int:
        """How many numbers one action holds."""
        return len(self.sizes or self.low or ())

    @property
    def outputs(self) -> int:
        """The width of the policy's last layer: means, or the logits of every choice side by side."""
        return sum(self.sizes) if self.sizes else self.dimensions

    @cached_property
    def groups(self) -> list[slice]:
        """Where each choice's logits lie."""
        sizes = self.sizes or []
        ends = np.cumsum(sizes)
        return [slice(int(end - size), int(end)) for end, size in zip(ends, sizes, strict=True)]

    @cached_property
    def scaling(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """(centre, radius, low, high) of a Box, whose action is `centre + radius * raw`, clipped to the bounds.

        Raw actions from -1 to 1 span a bounded range. With one bound, they span the 2 units beside it.
        """
        low = np.array(self.low, np.float64)
        high = np.array(self.high, np.float64)
        has_low = low > -UNBOUNDED
        has_high = high < UNBOUNDED
        start = np.select([has_low, has_high], [low, high - 2], default=-1)
        end = np.where(has_low & has_high, high, start + 2)
        radius = (end - start) / 2
        return start + radius, radius, low, high

    @cached_property
    def raw_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The raw actions beyond which `decode` clips: -1 and 1, or infinity where there is no such bound."""
        _, _, low, high = self.scaling
        raw_low = np.where(low > -UNBOUNDED, -1, -np.inf)
        raw_high = np.where(high < UNBOUNDED, 1, np.inf)
        return raw_low.astype(np.float32), raw_high.astype(np.float32)

    def decode(self, raw: np.ndarray) -> np.ndarray:
        """Raw actions [B, dimensions] as the environment's [B, *shape]."""
        if self.sizes:
            actions = raw + np.asarray(self.starts)
        else:
            centre, radius, low, high = self.scaling
            actions = np.minimum(np.maximum(centre + radius * raw, low), high)
            if "int" in self.dtype:
                actions = np.rint(actions)
        return actions.astype(self.dtype).reshape(len(raw), *self.shape)

    def flat_mask(self, mask: Any) -> np.ndarray:
        """A mask, whole or as one array per choice, as booleans [outputs]."""
        if not self.sizes:
            raise ValueError("an action mask was given, but Box actions cannot be masked")
        pieces = mask if isinstance(mask, tuple | list) else [mask]
        flat = np.concatenate([np.ravel(piece) for piece in pieces]).astype(bool)
        if flat.size != self.outputs:
            raise ValueError(f"the action mask has {flat.size} entries, but there are {self.outputs} options")
        if not all(flat[group].any() for group in self.groups):
            raise ValueError("the action mask allows no action; at least one option of each choice must be allowed")
        return flat
