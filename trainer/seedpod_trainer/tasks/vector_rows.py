"""Taking a vector environment's results apart, into one for each of its copies."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np


def split_rows(batched: Any, copies: int, name: str) -> list[Any]:
    """Each copy's share of an array, or of a dictionary or tuple of them. `name` is for the error."""
    if isinstance(batched, Mapping):
        columns = {key: split_rows(value, copies, f"{name}[{key!r}]") for key, value in batched.items()}
        return [{key: column[index] for key, column in columns.items()} for index in range(copies)]
    if isinstance(batched, tuple):
        parts = [split_rows(value, copies, f"{name}[{index}]") for index, value in enumerate(batched)]
        return list(zip(*parts, strict=True))
    if not _has_rows(batched, copies):
        raise ValueError(f"the {name} have shape {np.shape(batched)}, but need a row for each of the {copies} copies")
    return list(batched)


def split_info(info: Mapping[str, Any] | list[dict[str, Any]], copies: int) -> list[dict[str, Any]]:
    """Each copy's `info`. Where a key has a mask `_key`, only the copies that it marks get that key."""
    if isinstance(info, list):  # as Gymnasium's DictInfoToList gives it
        return [dict(row) for row in info]
    rows: list[dict[str, Any]] = [{} for _ in range(copies)]
    for key, value in info.items():
        if isinstance(key, str) and key.startswith("_") and key[1:] in info:
            continue
        if isinstance(value, Mapping):
            value = split_info(value, copies)
        elif not _has_rows(value, copies):
            value = [value] * copies  # one value for the whole environment
        mask = info.get(f"_{key}")
        for index in range(copies) if mask is None else np.flatnonzero(mask):
            rows[index][key] = value[index]
    return rows


def _has_rows(value: Any, copies: int) -> bool:
    return isinstance(value, Sized) and getattr(value, "ndim", 1) > 0 and len(value) == copies
