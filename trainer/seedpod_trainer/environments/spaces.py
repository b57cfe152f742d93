"""Converting Gymnasium's spaces to layouts: the plain descriptions of them that a policy stores."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from seedpod_core.errors import InputError
from seedpod_core.policy.actions import ActionLayout
from seedpod_core.policy.observations import MASK_KEY, PRIVATE, Leaf, ObservationLayout

MIN_IMAGE_SIDE = 8
_Path = list[str | int]  # the keys and indices that lead into a Dict or Tuple


def _discrete_ranges(space: spaces.Space[Any]) -> tuple[list[int], list[int]] | None:
    """For a Discrete or MultiDiscrete space, the number of options of each choice and its first value."""
    if isinstance(space, spaces.Discrete):
        return [int(space.n)], [int(space.start)]
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist(), space.start.ravel().tolist()
    return None


def _leaf_spaces(space: spaces.Space[Any], path: _Path) -> Iterator[tuple[_Path, spaces.Space[Any]]]:
    """Each space inside the Dicts and Tuples, with its path. A top-level action mask is not an input."""
    if isinstance(space, spaces.Dict):
        for key in sorted(space.spaces, key=str):
            if path or key != MASK_KEY:
                yield from _leaf_spaces(space[key], [*path, key])
    elif isinstance(space, spaces.Tuple):
        for index, inner in enumerate(space.spaces):
            yield from _leaf_spaces(inner, [*path, index])
    elif isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        yield path, space
    else:
        where = f" at {_dotted(path)}" if path else ""
        raise InputError(
            f"task: the observation space {space}{where} is not supported. "
            "Use Box, Discrete, MultiDiscrete or MultiBinary, alone or in a Dict or Tuple, or convert it in a wrapper."
        )


def _dotted(path: _Path) -> str:
    return ".".join(map(str, path))


def _is_under(path: _Path, key: str) -> bool:
    """Whether the dotted `key` names this path, or a Dict or Tuple that holds it."""
    return f"{_dotted(path)}.".startswith(f"{key}.")


def _describe_leaf(number: int, path: _Path, space: spaces.Space[Any], prefix: str) -> Leaf:
    shape = [int(size) for size in space.shape or ()]
    if ranges := _discrete_ranges(space):
        sizes, starts = ranges
        return Leaf(path, f"{prefix}vector", shape, sizes, starts)
    channels_first = len(shape) == 3 and shape[0] < min(shape[1:])
    sides = shape[1:] if channels_first else shape[:2]
    if space.dtype == np.uint8 and len(shape) in (2, 3) and min(sides) >= MIN_IMAGE_SIDE:
        image = Leaf(path, f"{prefix}image{number}", shape, channels_first=channels_first)
        return _with_channel_bounds(image, space) if isinstance(space, spaces.Box) else image
    bounds = (space.low, space.high) if isinstance(space, spaces.Box) else (np.zeros((), bool), np.ones((), bool))
    return Leaf(path, f"{prefix}vector", shape, bounds=bounds)


def _with_channel_bounds(image: Leaf, space: spaces.Box) -> Leaf:
    """The leaf with the bounds of each channel, unless they are all 0 to 255."""
    low = image.channels_last(space.low[None]).min(axis=(0, 1, 2))
    high = image.channels_last(space.high[None]).max(axis=(0, 1, 2))
    if (low == 0).all() and (high == 255).all():
        return image
    return replace(image, low=low.tolist(), high=high.tolist())


def observation_layout(space: spaces.Space[Any], value_only: Sequence[str] = (), frames: int = 1) -> ObservationLayout:
    """Dict keys are taken in sorted order. A uint8 Box with two sides of 8 or more is an image."""
    leaf_spaces = list(_leaf_spaces(space, []))
    for key in value_only:
        if not any(_is_under(path, key) for path, _ in leaf_spaces):
            keys = ", ".join(_dotted(path) for path, _ in leaf_spaces if path) or "none"
            raise InputError(f"environment.valueOnly: the observation has no key {key!r}. Its keys: {keys}.")
    leaves = []
    for number, (path, leaf_space) in enumerate(leaf_spaces):
        is_value_only = any(_is_under(path, key) for key in value_only)
        leaves.append(_describe_leaf(number, path, leaf_space, PRIVATE if is_value_only else ""))
    layout = ObservationLayout(leaves, frames)
    if not layout.public().leaves:
        field = "environment.valueOnly" if value_only else "task"
        raise InputError(f"{field}: nothing of the observation space {space} is left for the policy to see.")
    return layout


def action_layout(space: spaces.Space[Any]) -> ActionLayout:
    """A Box keeps its bounds, and a Dict or Tuple its structure. Any other space becomes independent choices."""
    layout = _action_part(space, [])
    if not layout.dimensions:
        raise InputError(f"task: the action space {space} is empty, so there is nothing for a policy to choose.")
    return layout


def _action_part(space: spaces.Space[Any], path: _Path) -> ActionLayout:
    where = f" at {_dotted(path)}" if path else ""
    if isinstance(space, spaces.Dict):
        for key in space.spaces:
            if type(key) is not int and not isinstance(key, str):
                raise InputError(f"task: the action space has the key {key!r}{where}. Use a str or an int.")
        return ActionLayout.of_parts({key: _action_part(inner, [*path, key]) for key, inner in space.items()})
    if isinstance(space, spaces.Tuple):
        return ActionLayout.of_parts(tuple(_action_part(inner, [*path, index]) for index, inner in enumerate(space)))
    shape = [int(size) for size in space.shape or ()]
    dtype = str(space.dtype)
    if isinstance(space, spaces.Box):
        return ActionLayout(shape, dtype, low=space.low.ravel().tolist(), high=space.high.ravel().tolist())
    if isinstance(space, spaces.MultiBinary):
        bits = int(np.prod(shape))
        return ActionLayout(shape, dtype, sizes=[2] * bits, starts=[0] * bits)
    if ranges := _discrete_ranges(space):
        sizes, starts = ranges
        return ActionLayout(shape, dtype, sizes=sizes, starts=starts)
    raise InputError(
        f"task: the action space {space}{where} is not supported. "
        "Use Box, Discrete, MultiDiscrete or MultiBinary, alone or in a Dict or Tuple, or convert it in a wrapper."
    )
