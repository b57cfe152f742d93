"""Names a configuration by its values."""

import re
from collections.abc import Mapping
from typing import Any

from seedpod_core.planner.space import Dimension, NumericRange

_MAX_NAME_LENGTH = 36


def _prefix(key: str) -> str:
    words = re.findall(r"[A-Za-z][a-z0-9]*", key.rpartition(".")[2])
    return words[0][:8] if len(words) == 1 else "".join(word[0] for word in words)


def _parts(key: str, value: Any) -> list[str]:
    """A setting in brief: `ppo.learningRate` of 0.0003 is `lr0.0003`. A string needs no key before it."""
    if isinstance(value, str):
        return [value.rpartition(":")[2][:20]]
    if isinstance(value, float):
        return [f"{_prefix(key)}{value:.3g}".replace("+", "")]
    if isinstance(value, int):
        return [f"{_prefix(key)}{value:d}"]
    if isinstance(value, Mapping):  # sorted, since the API server keeps no order. A wrapper's name goes first
        keys = sorted(value, key=lambda inner: (inner != "name", str(inner)))
        return [part for inner in keys for part in _parts(str(inner), value[inner])]
    if not isinstance(value, list):
        return []
    if value and all(isinstance(item, int) for item in value):
        return [_prefix(key) + "x".join(map(str, value))]
    return [part for item in value for part in _parts(key, item)]


def _what_differs(key: str, value: Any, dimension: Dimension) -> list[str]:
    """Of a map or a list, the parts that not all of the setting's values have. With none, what it lacks."""
    parts = _parts(key, value)
    if isinstance(dimension, NumericRange) or not isinstance(value, Mapping | list) or len(dimension) < 2:
        return parts
    options = [_parts(key, option) for option in dimension]
    own = [part for part in parts if not all(part in option for option in options)]
    if own:
        return own
    if isinstance(value, Mapping):
        return ["base"]
    if not value:
        return [f"no-{key.rpartition('.')[2]}"]
    lacking = dict.fromkeys(part for option in options for part in option if part not in parts)
    return [f"no-{next(iter(lacking))}"] if len(options) == 2 and lacking else parts


def _slug(text: str) -> str:
    """`text` in lower-case letters, digits and dashes. A dot stays only as a decimal point."""
    without_stray_dots = re.sub(r"\.(?!\d)|(?<!\d)\.", "-", text.lower())
    return re.sub(r"[^a-z0-9.]+", "-", without_stray_dots).strip("-")


def configuration_name(index: int, parameters: Mapping[str, Any], dimensions: Mapping[str, Dimension]) -> str:
    """A number, which makes it unique, then as many values as fit. Safe as a folder's name and a label's value."""
    name = f"c{index:02d}"
    for key, value in parameters.items():
        parts = _what_differs(key, value, dimensions[key])
        for part in map(_slug, parts):
            if part and len(f"{name}-{part}") <= _MAX_NAME_LENGTH:
                name = f"{name}-{part}"
    return name
