"""Random legal actions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from seedpod_core.policy.actions import ActionLayout
from seedpod_core.policy.observations import MASK_KEY, mask_in


def action_mask(observation: Any, info: Mapping[str, Any]) -> Any:
    """The mask in `info`, or else in the observation, or None."""
    return info[MASK_KEY] if MASK_KEY in info else mask_in(observation)


def random_action(layout: ActionLayout, observation: Any, info: Mapping[str, Any], rng: np.random.Generator) -> Any:
    """An action as the environment takes it, drawn evenly from those that the mask allows."""
    numbers, draws = np.split(rng.uniform(-1, 1, layout.outputs), [layout.box_dimensions])
    mask = action_mask(observation, info)
    if mask is not None:
        draws[~layout.flat_mask(mask)] = -np.inf
    # Each discrete choice takes the option with the highest draw.
    raw = [*numbers, *(draws[group].argmax() for group in layout.groups)]
    return layout.decode(np.array([raw]))[0]
