"""Converting *raw* actions, as the network gives them, to the ones that an environment takes.

A raw action is flat, whatever the space: the numbers of every Box, then the index of each discrete choice. A Dict's
parts are taken in the sorted order of their keys.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

UNBOUNDED = 1e6  # people write float32's largest value for "no bound"


class ActionLeaf(NamedTuple):
    """One array inside an action: the keys that lead to it, its own space, and its columns of the raw action."""

    path: tuple[str | int, ...]
    layout: "ActionLayout"
    columns: slice

    @property
    def name(self) -> str:
        """As in `action.arm.0`."""
        return ".".join(map(str, ["action", *self.path]))


@dataclass(frozen=True)
class ActionLayout:
    """An action space: a Box with bounds `low` and `high`, independent discrete choices, or a Dict or Tuple of `parts`.

    Choice i has `sizes[i]` options, numbered from `starts[i]`. All four lists are flat. Those of a Dict or Tuple join
    the lists of its parts, so it may have both bounds and choices. It has no shape of its own.
    """

    shape: list[int]
    dtype: str
    low: list[float] | None = None
    high: list[float] | None = None
    sizes: list[int] | None = None
    starts: list[int] | None = None
    parts: dict[str | int, "ActionLayout"] | tuple["ActionLayout", ...] | None = None

    @classmethod
    def of_parts(cls, parts: dict[str | int, "ActionLayout"] | tuple["ActionLayout", ...]) -> "ActionLayout":
        """A Dict, whose actions have their keys in the order of `parts`, or a Tuple."""
        layouts = [part for _, part in _sorted_parts(parts)]
        lists = {
            field: [value for layout in layouts for value in getattr(layout, field) or ()] or None
            for field in ("low", "high", "sizes", "starts")
        }
        return cls([], "object", parts=parts, **lists)

    def to_json(self) -> dict[str, Any]:
        if isinstance(self.parts, dict):  # as pairs, since JSON would turn a whole number's key into text
            return {"dict": [[key, part.to_json()] for key, part in self.parts.items()]}
        if self.parts is not None:
            return {"tuple": [part.to_json() for part in self.parts]}
        return {field: getattr(self, field) for field in ("shape", "dtype", "low", "high", "sizes", "starts")}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "ActionLayout":
        if "dict" in data:
            return cls.of_parts({key: cls.from_json(part) for key, part in data["dict"]})
        if "tuple" in data:
            return cls.of_parts(tuple(map(cls.from_json, data["tuple"])))
        return cls(**data)

    @cached_property
    def box_dimensions(self) -> int:
        """How many of an action's numbers are continuous."""
        return len(self.low or ())

    @property
    def dimensions(self) -> int:
        """How many numbers one action holds."""
        return self.box_dimensions + len(self.sizes or ())

    @property
    def options(self) -> int:
        """The options of all choices together, which is the width of a mask."""
        return sum(self.sizes or ())

    @property
    def outputs(self) -> int:
        """The width of the policy's last layer: the means, then the logits of every choice side by side."""
        return self.box_dimensions + self.options

    @cached_property
    def is_mixed(self) -> bool:
        """Whether it has both continuous and discrete parts. Its raw actions are then floats, the choices too."""
        return bool(self.low and self.sizes)

    @cached_property
    def leaves(self) -> list[ActionLeaf]:
        """Every space inside the Dicts and Tuples. Any other space is its own only leaf."""
        leaves = []
        next_column = {"box": 0, "choice": self.box_dimensions}
        for path, layout in self._walk(()):
            kind = "choice" if layout.sizes else "box"
            start = next_column[kind]
            next_column[kind] += layout.dimensions
            leaves.append(ActionLeaf(path, layout, slice(start, next_column[kind])))
        return leaves

    @property
    def outline(self) -> Any:
        """What two spaces must share for one's weights to suit the other: each leaf's name, and its width or sizes."""
        if self.parts is None:
            return self.sizes or self.dimensions
        return {leaf.name: leaf.layout.outline for leaf in self.leaves}

    @cached_property
    def groups(self) -> list[slice]:
        """Where each choice's options lie, among the logits or in a mask."""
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
    def _numpy_dtype(self) -> np.dtype:
        return np.dtype(self.dtype)

    @cached_property
    def raw_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The raw actions beyond which `decode` clips: -1 and 1, or infinity where there is no such bound."""
        _, _, low, high = self.scaling
        raw_low = np.where(low > -UNBOUNDED, -1, -np.inf)
        raw_high = np.where(high < UNBOUNDED, 1, np.inf)
        return raw_low.astype(np.float32), raw_high.astype(np.float32)

    def decode(self, raw: np.ndarray) -> np.ndarray:
        """Raw actions [B, dimensions] as the environment's [B, *shape]. For a Dict or Tuple, each row is an object."""
        if self.parts is not None:
            arrays = {leaf.path: leaf.layout.decode(raw[:, leaf.columns]) for leaf in self.leaves}
            structured = np.empty(len(raw), object)
            for row in range(len(raw)):
                structured[row] = self._assemble({path: array[row] for path, array in arrays.items()}, ())
            return structured
        if self.sizes:
            actions = raw.astype(np.int64, copy=False) + np.asarray(self.starts)
        else:
            centre, radius, low, high = self.scaling
            actions = np.minimum(np.maximum(centre + radius * raw, low), high)
            if "int" in self.dtype:
                actions = np.rint(actions)
        return actions.astype(self._numpy_dtype).reshape(len(raw), *self.shape)

    def flat_mask(self, mask: Any) -> np.ndarray:
        """A mask as booleans [options]. It must allow some option of each choice."""
        flat = self.joined_mask(mask)
        if not all(flat[group].any() for group in self.groups):
            raise ValueError("the action mask allows no action; at least one option of each choice must be allowed")
        return flat

    def joined_mask(self, mask: Any, name: str = "the action mask") -> np.ndarray:
        """A mask as booleans [options]. It comes whole, as one array per choice, or in the structure of the space."""
        if not self.sizes:
            raise ValueError(f"{name} was given, but Box actions cannot be masked")
        by_part = self._masks_by_part(mask, name)
        if by_part is None:
            pieces = mask if isinstance(mask, tuple | list) else [mask]
        else:
            pieces = [
                np.ones(part.options, bool)
                if _is_blank(by_part.get(key))
                else part.joined_mask(by_part[key], f"{name}[{key!r}]")
                for key, part in _sorted_parts(self.parts)
            ]
        flat = np.concatenate([np.ravel(piece) for piece in pieces]).astype(bool)
        if flat.size != self.options:
            raise ValueError(f"{name} has {flat.size} entries, but there are {self.options} options")
        return flat

    def _masks_by_part(self, mask: Any, name: str) -> Mapping[Any, Any] | None:
        """Each part's mask by its key or index, or None if the mask is not divided that way."""
        if isinstance(mask, Mapping):
            known = self.parts if isinstance(self.parts, dict) else {}
            for key in mask:
                if key not in known:
                    raise ValueError(f"{name} has the key {key!r}, but the action space has no such part")
            return mask
        if isinstance(self.parts, tuple) and isinstance(mask, tuple | list) and len(mask) == len(self.parts):
            return None if all(map(np.isscalar, mask)) else dict(enumerate(mask))
        return None

    def _walk(self, path: tuple[str | int, ...]) -> Iterator[tuple[tuple[str | int, ...], "ActionLayout"]]:
        if self.parts is None:
            yield path, self
        for key, part in _sorted_parts(self.parts):
            yield from part._walk((*path, key))

    def _assemble(self, values: Mapping[tuple[str | int, ...], Any], path: tuple[str | int, ...]) -> Any:
        """The space's Dicts and Tuples, with the value of each leaf's path in its place."""
        if self.parts is None:
            return values[path]
        if isinstance(self.parts, dict):
            return {key: part._assemble(values, (*path, key)) for key, part in self.parts.items()}
        return tuple(part._assemble(values, (*path, index)) for index, part in enumerate(self.parts))


def part_at(value: Any, path: tuple[str | int, ...]) -> Any:
    """What the keys and indices of `path` lead to."""
    for key in path:
        value = value[key]
    return value


def _sorted_parts(parts: Any) -> list[tuple[str | int, ActionLayout]]:
    if isinstance(parts, dict):
        return [(key, parts[key]) for key in sorted(parts, key=str)]
    return list(enumerate(parts or ()))


def _is_blank(mask: Any) -> bool:
    """Whether a part's mask rules nothing out. Gymnasium has None for that, at each leaf."""
    if isinstance(mask, Mapping):
        return all(map(_is_blank, mask.values()))
    return all(map(_is_blank, mask)) if isinstance(mask, tuple) else mask is None
