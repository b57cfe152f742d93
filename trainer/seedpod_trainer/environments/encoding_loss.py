"""Noticing when encoding an observation for the networks loses what the environment put into it."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from seedpod_core.policy.observations import Leaf, ObservationLayout, is_image

WATCHED_STEPS = 64  # training's first steps, which show how the environments draw and observe
_INSPECTION_INTERVAL = 61  # steps between later looks at the observations; a prime, to miss no phase of an episode
_MIN_SAMPLES = 20  # before an entry's range is judged
_MIN_LEVELS = 16  # an entry's range should hold this many different float32 values
_DARK_LEVEL = 16  # an image that stays below this, of 255, is too faint to learn from
_DARK_INSPECTIONS = 60  # before that is judged, as a game may open on a dark screen
_ROUNDING_NOISE = 1e-5  # an entry that varies by less is taken as constant


class EncodingLossDetector:
    """Looks at raw observations for vector entries that float32 cannot resolve, and for images unlike their bounds."""

    def __init__(self, layout: ObservationLayout) -> None:
        self._leaves = [leaf for leaf in layout.leaves if not leaf.sizes]
        self._extremes: dict[str, np.ndarray] = {}  # by leaf: each entry's lowest and highest value, [2, entries]
        self._brightest: dict[str, int] = {}
        self._samples = 0
        self._inspections = 0

    def watch(self, step: int, observations: Sequence[Any]) -> None:
        """Log the warnings at some of training's steps. Looking at every one would be slow."""
        if observations and (step <= WATCHED_STEPS or step % _INSPECTION_INTERVAL == 0):
            for warning in self.inspect(observations):
                logging.getLogger("seedpod").warning("%s.", warning)

    def inspect(self, observations: Sequence[Any]) -> list[str]:
        """A warning for each leaf that these observations show to lose something. No leaf is reported twice."""
        self._samples += len(observations)
        self._inspections += 1
        warnings = []
        for leaf in list(self._leaves):
            values = leaf.extract(observations)
            if leaf.low:
                warning = _clipped_pixels(leaf, values)
            elif is_image(leaf.part):
                warning = self._faint_pixels(leaf, values)
            else:
                warning = self._lost_precision(leaf, values)
            if warning:
                warnings.append(warning)
                self._leaves.remove(leaf)
        return warnings

    def _faint_pixels(self, leaf: Leaf, values: np.ndarray) -> str | None:
        brightest = max(self._brightest.get(leaf.name, 0), int(values.max()))
        self._brightest[leaf.name] = brightest
        if self._inspections < _DARK_INSPECTIONS or not 0 < brightest < _DARK_LEVEL:
            return None
        return (
            f"{leaf.name} is scaled as an image of 0 to 255, but stays below {_DARK_LEVEL}, so it will be learned "
            "slowly. Train a new policy, with the true bounds in its Box"
        )

    def _lost_precision(self, leaf: Leaf, values: np.ndarray) -> str | None:
        if values.dtype.kind not in "iuf" or np.can_cast(values.dtype, np.float32):
            return None
        values = values.reshape(len(values), -1)
        if leaf.name in self._extremes:
            values = np.concatenate([values, self._extremes[leaf.name]])
        lowest = values.min(axis=0)
        highest = values.max(axis=0)
        self._extremes[leaf.name] = np.array([lowest, highest])
        spread = highest - lowest  # in their own type, as float64 cannot hold every int64
        resolution = np.spacing(np.abs(highest.astype(np.float32)))
        lost = (spread > _ROUNDING_NOISE) & (spread < _MIN_LEVELS * resolution)
        if self._samples < _MIN_SAMPLES or not lost.any():
            return None
        index = "".join(f"[{position}]" for position in np.unravel_index(lost.argmax(), leaf.shape))
        return (
            f"{leaf.name}{index} varies too little for its size: the networks' float32 keeps 7 digits, so the "
            "variation is lost. Subtract a typical value from it, in the environment or a wrapper"
        )


def _clipped_pixels(leaf: Leaf, values: np.ndarray) -> str | None:
    images = leaf.channels_last(values)
    if ((images >= leaf.low) & (images <= leaf.high)).all():
        return None
    return (
        f"{leaf.name} has values outside the bounds that it is scaled by, {leaf.low} to {leaf.high}, and they are "
        "clipped. Give its Box the true bounds, and train a new policy"
    )
