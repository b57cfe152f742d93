"""What a user's model is given: its observation space, and the nodes that take each leaf out of the encoded parts.

Floats arrive normalised. Whole numbers, images among them, arrive as the environment gave them.
"""

import math
from itertools import groupby
from typing import Any

import numpy as np
from gymnasium import spaces

from seedpod_core.policy.moments import CLIP
from seedpod_core.policy.observations import Leaf, ObservationLayout, is_image
from seedpod_trainer.networks.custom.builder import GraphBuilder, Value, with_probe

_Path = tuple[str | int, ...]


def model_space(layout: ObservationLayout, normalized: bool) -> spaces.Space[Any]:
    """The space of the values that the model gets."""
    return _nest({tuple(leaf.path): _leaf_space(leaf, layout.frames, normalized) for leaf in layout.leaves})


def add_input(graph: GraphBuilder, layout: ObservationLayout, leaf: Leaf, normalized: bool) -> Value:
    """The value of one leaf, in the shape of its space."""
    space = _leaf_space(leaf, layout.frames, normalized)
    part = graph.input(leaf.part, layout.shapes()[leaf.part], raw=space.dtype.kind != "f")
    x = _image(graph, part, leaf, layout.frames) if is_image(leaf.part) else _columns(graph, part, leaf, layout)
    x = graph.reshape(x, space.shape)
    if isinstance(space, spaces.Box):
        return with_probe(x, space.low, space.high)
    sizes = np.asarray(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    return with_probe(x, np.zeros_like(sizes), sizes - 1)


def _leaf_space(leaf: Leaf, frames: int, normalized: bool) -> Any:
    if is_image(leaf.part):
        height, width, channels = leaf.encoded_shape
        shape = (height, width, channels * frames)
        low = np.tile(leaf.low or [0] * channels, frames)
        high = np.tile(leaf.high or [255] * channels, frames)
        return _box(low, high, shape, np.uint8)
    stacked = tuple(leaf.shape) if frames == 1 else (frames, *leaf.shape)
    if leaf.sizes:
        sizes = np.broadcast_to(np.reshape(leaf.sizes, leaf.shape), stacked)
        return spaces.MultiDiscrete(sizes) if stacked else spaces.Discrete(leaf.sizes[0])
    assert leaf.bounds, "only a stored layout has none, and its network is stored with it"
    low, high = leaf.bounds
    if low.dtype.kind != "f":
        return _box(low, high, stacked, np.int8 if low.dtype == bool else low.dtype)
    with np.errstate(over="ignore"):  # float64 bounds may be beyond float32
        return _box(-CLIP, CLIP, stacked, np.float32) if normalized else _box(low, high, stacked, np.float32)


def _box(low: Any, high: Any, shape: tuple[int, ...], dtype: Any) -> spaces.Box:
    return spaces.Box(np.full(shape, low, dtype), np.full(shape, high, dtype), shape, dtype)


def _nest(leaves: dict[_Path, Any]) -> spaces.Space[Any]:
    """Spaces by their paths, as Dicts and Tuples. A Tuple that lost entries to `valueOnly` is a Dict by index."""
    if () in leaves:
        return leaves[()]
    keys = list(dict.fromkeys(path[0] for path in leaves))
    inner = {key: _nest({path[1:]: space for path, space in leaves.items() if path[0] == key}) for key in keys}
    return spaces.Tuple(inner.values()) if keys == list(range(len(keys))) else spaces.Dict(inner)  # type: ignore[arg-type]


def _image(graph: GraphBuilder, part: Value, leaf: Leaf, frames: int) -> Value:
    if leaf.low is None:
        return part
    # Stretching to 0 to 255 never joins two values, so it can be undone exactly.
    shift, scale = (np.tile(each, frames) for each in leaf.stretch)
    return graph("round", graph("add", graph("divide", part, scale), shift))


def _columns(graph: GraphBuilder, part: Value, leaf: Leaf, layout: ObservationLayout) -> Value:
    """A leaf's numbers in a vector part, which holds one frame after another, each with all its leaves."""
    earlier = layout.leaves[: layout.leaves.index(leaf)]
    start = sum(each.encoded_shape[0] for each in earlier if each.part == leaf.part)
    by_frame = part if layout.frames == 1 else graph.reshape(part, [layout.frames, -1])
    last_axis = by_frame.rank - 1
    if not leaf.sizes:
        return graph.slice(by_frame, last_axis, start, start + math.prod(leaf.shape))
    choices = []
    for size, run in groupby(leaf.sizes):
        count = len(list(run))
        one_hot = graph.slice(by_frame, last_axis, start, start + count * size)
        choices.append(graph("argmax", graph.reshape(one_hot, [*one_hot.shape[:-1], count, size])))
        start += count * size
    return choices[0] if len(choices) == 1 else graph("concatenate", *choices, axis=last_axis)
