"""Plain data as JSON and named arrays: numbers, text, arrays and tensors, and containers of those."""

from collections import deque
from typing import Any

import numpy as np

from seedpod_core.policy.observations import Arrays
from seedpod_trainer.networks.runtime import tf

_SCALARS = (type(None), bool, int, float, str)
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "deque": deque}
_CONTAINERS = (dict, *_SEQUENCES.values())
_NUMERIC_KINDS = "biufc"


def is_plain(value: Any, outermost: bool = True) -> bool:
    """Whether `decode` could make it again. Only an outermost list or dict may be of a subclass: it is refilled."""
    if type(value) in _SCALARS:
        return True
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in _NUMERIC_KINDS
    if isinstance(value, tf.Tensor):
        return not tf.is_symbolic_tensor(value) and value.dtype != tf.string
    if type(value) not in _CONTAINERS and not (outermost and isinstance(value, dict | list)):
        return False
    items = value.items() if isinstance(value, dict) else value
    return all(is_plain(item, outermost=False) for item in items)


def encode(value: Any, arrays: Arrays) -> Any:
    """Plain data as JSON. A copy of each array in it is added to `arrays`."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, np.ndarray | np.generic | tf.Tensor):
        name = str(len(arrays))
        arrays[name] = np.array(value)
        if isinstance(value, tf.Tensor):
            return ["tensor", name]
        return ["array" if isinstance(value, np.ndarray) else "number", name]
    if isinstance(value, dict):
        return ["dict", [[encode(key, arrays), encode(item, arrays)] for key, item in value.items()]]
    items = [encode(item, arrays) for item in value]
    if isinstance(value, deque):
        return ["deque", items, value.maxlen]
    return [next(name for name, kind in _SEQUENCES.items() if isinstance(value, kind)), items]


def decode(encoded: Any, arrays: Arrays) -> Any:
    if not isinstance(encoded, list):
        return encoded
    kind, content, *options = encoded
    if kind == "array":
        return arrays[content].copy()
    if kind == "number":
        return arrays[content][()]
    if kind == "tensor":
        return tf.constant(arrays[content])
    if kind == "dict":
        return {decode(key, arrays): decode(item, arrays) for key, item in content}
    return _SEQUENCES[kind]([decode(item, arrays) for item in content], *options)


def are_equal(first: Any, second: Any) -> bool:
    first_arrays: Arrays = {}
    second_arrays: Arrays = {}
    # As text, in which NaN equals NaN.
    if repr(encode(first, first_arrays)) != repr(encode(second, second_arrays)):
        return False
    return all(np.array_equal(array, second_arrays[name], equal_nan=True) for name, array in first_arrays.items())
