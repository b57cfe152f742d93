"""From the networks' actions to the ones that an environment takes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

UNBOUNDED = 1e6  # people write float32's largest value for "no bound"


@dataclass(frozen=True)
class ActionLayout:
    """A Box (`low` and `high`), or independent choices (`sizes` and `starts`). All four are flat."""

    shape: list[int]
    dtype: str
    low: list[float] | None = None
    high: list[float] | None = None
    sizes: list[int] | None = None
    starts: list[int] | None = None

    @property
    def dimensions(self) -> int:
        return len(self.sizes or self.low or ())

    @property
    def outputs(self) -> int:
        """The width of the policy's last layer: means, or the logits of every choice side by side."""
        return sum(self.sizes) if self.sizes else self.dimensions

    @cached_property
    def groups(self) -> list[slice]:
        """Where each choice's logits lie."""
        ends = np.cumsum(self.sizes or [])
        return [slice(int(end - size), int(end)) for end, size in zip(ends, self.sizes or [], strict=True)]

    @cached_property
    def scaling(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """(centre, radius, low, high): a raw action of -1 to 1 spans a bounded range, or starts at a lone bound."""
        low, high = np.array(self.low, np.float64), np.array(self.high, np.float64)
        has_low, has_high = low > -UNBOUNDED, high < UNBOUNDED
        start = np.where(has_low, low, np.where(has_high, high - 2, -1))
        radius = (np.where(has_low & has_high, high, start + 2) - start) / 2
        return start + radius, radius, low, high

    @cached_property
    def raw_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The raw actions beyond which `decode` clips: -1 and 1, or infinity where there is no such bound."""
        _, _, low, high = self.scaling
        has_low, has_high = low > -UNBOUNDED, high < UNBOUNDED
        return np.where(has_low, -1, -np.inf).astype(np.float32), np.where(has_high, 1, np.inf).astype(np.float32)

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
