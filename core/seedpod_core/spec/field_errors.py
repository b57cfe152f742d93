"""Pydantic's errors, said in the user's terms: which field, what is wrong, and what to write."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from seedpod_core.errors import InputError
from seedpod_core.spec.suggestions import advice_for, blocks_of, closest

KeyPath = tuple[str | int, ...]

_MOST_SHOWN = 10
_MOST_EXAMINED = 200
_WHOLE = "a whole number, such as 500, 1e6 or 2M"
_BLOCK = "a block of keys and values"
_EXPECTED = {
    "int_type": _WHOLE,
    "int_parsing": _WHOLE,
    "int_parsing_size": _WHOLE,
    "int_from_float": _WHOLE,
    "float_type": "a number",
    "float_parsing": "a number, such as 0.99 or 3e-4",
    "finite_number": "a finite number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "string_type": "text",
    "list_type": "a list in [brackets]",
    "dict_type": _BLOCK,
    "model_type": _BLOCK,
    "literal_error": "{expected}",
    "greater_than": "more than {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "less than {lt}",
    "less_than_equal": "at most {le}",
    "too_short": "{min_length} or more items",
    "too_long": "at most {max_length} items",
    "string_too_short": "{min_length} or more characters",
    "string_too_long": "at most {max_length} characters",
    "string_pattern_mismatch": "text that matches {pattern}",
}
_KUBERNETES_NAME = "lower-case letters, digits and '-', with a letter or digit at each end"


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong. `path` has the keys as the user spelt them."""

    path: KeyPath
    problem: str
    empty_block: bool = False
    """The key should hold a block or a list, and holds nothing."""

    def __str__(self) -> str:
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{_short(part)}" for part in self.path)
        return f"{key.removeprefix('.')}: {self.problem}" if key else self.problem


class SpecError(InputError):
    """A spec that is not valid, with each of its faults."""

    def __init__(self, faults: Sequence[Fault]) -> None:
        super().__init__(faults)
        self.faults = faults

    def __str__(self) -> str:
        return listed([str(fault) for fault in self.faults])


def listed(problems: Sequence[str]) -> str:
    """Several problems as one message."""
    more = ["... and more."] if len(problems) > _MOST_SHOWN else []
    return "\n".join([*problems[:_MOST_SHOWN], *more])


def faults_of(model: type[BaseModel], data: Any, error: ValidationError) -> list[Fault]:
    """One fault for each wrong field. Pydantic gives one for each branch of a union, under the branch's name."""
    by_path: dict[KeyPath, list[tuple[ErrorDetails, list[str]]]] = {}
    for details in error.errors(include_url=False)[:_MOST_EXAMINED]:
        path, keys = _followed(model, data, details)
        by_path.setdefault(path, []).append((details, keys))
    # Where a fault lies deeper, the value has the right shape for one branch, and the others' complaints are noise.
    deepest = [path for path in by_path if not any(other[: len(path)] == path != other for other in by_path)]
    faults = []
    for path in deepest:
        details, keys = by_path[path][0]
        if details["type"] == "extra_forbidden":
            faults.append(Fault(path, _unknown(model, path, keys, value_at(data, path[:-1]))))
        else:
            empty = details["input"] is None and details["type"] in ("model_type", "dict_type", "list_type")
            faults.append(Fault(path, _problem([details for details, _ in by_path[path]]), empty))
    # A misspelt key explains a missing one.
    return [fault for fault in faults if not (by_path[fault.path][0][0]["type"] == "missing" and _meant(fault, faults))]


def _meant(missing: Fault, faults: list[Fault]) -> bool:
    question = f"Did you mean {missing.path[-1]}?"
    return any(other.path[:-1] == missing.path[:-1] and other.problem.endswith(question) for other in faults)


def value_at(data: Any, path: KeyPath) -> Any:
    """The value at `path`, or None if there is none."""
    for part in path:
        try:
            data = data[part]
        except (LookupError, TypeError):
            return None
    return data


def _followed(model: type[BaseModel], data: Any, details: ErrorDetails) -> tuple[KeyPath, list[str]]:
    """The error's path without the names of branches, and the keys of the block where it ends."""
    blocks = [model]
    path: KeyPath = ()
    keys: list[str] = []
    for index, part in enumerate(details["loc"], 1):
        fields = [(name, field) for block in blocks for name, field in block.model_fields.items()]
        keys = list(dict.fromkeys(field.alias or name for name, field in fields))
        named = [field for name, field in fields if part in (name, field.alias)]
        inside = value_at(data, path)
        unknown = index == len(details["loc"]) and details["type"] == "extra_forbidden"
        if named or unknown or isinstance(part, int) or (isinstance(inside, Mapping) and part in inside):
            path += (part,)
        if named:
            blocks = [block for field in named for block in blocks_of(field.annotation)]
    return path, keys


def _unknown(model: type[BaseModel], path: KeyPath, keys: list[str], block: Any) -> str:
    key = str(path[-1])
    twin = closest(key, keys, cutoff=1)
    if twin and twin != key and isinstance(block, Mapping) and twin in block:
        return f"this is {twin} again, in another spelling. Remove one of the two."
    return f"unknown key. {advice_for(key, [str(part) for part in path[:-1]], model, keys)}"


def _problem(errors: list[ErrorDetails]) -> str:
    if errors[0]["type"] == "missing":
        return "this is required. Add it."
    for details in errors:
        if details["type"] not in _EXPECTED:
            return details["msg"].removeprefix("Value error, ").removesuffix(".") + "."
    value = errors[0]["input"]
    expected = "; or ".join(dict.fromkeys(map(_expected, errors)))
    choices = [word for e in errors if e["type"] == "literal_error" for word in re.findall(r"'([^']*)'", e["msg"])]
    meant = closest(value, choices, cutoff=0.6) if isinstance(value, str) else None
    advice = f" Did you mean {meant}?" if meant else ""
    if expected == "text" and isinstance(value, int | float):
        advice = " Put it in quotes."
    return f"expected {expected}, but got {_shown(value)}.{advice}"


def _expected(details: ErrorDetails) -> str:
    context = details.get("ctx", {})
    if str(context.get("pattern")).startswith("^[a-z0-9]([-a-z0-9]*[a-z0-9])?"):
        return _KUBERNETES_NAME
    return _EXPECTED[details["type"]].format(**context)


def _shown(value: Any) -> str:
    if value is None:
        return "nothing"
    if isinstance(value, Mapping):
        return "a block"
    if isinstance(value, list | tuple):
        return f"a list of {len(value)}"
    return _short(json.dumps(value) if isinstance(value, bool) else repr(value))


def _short(text: str) -> str:
    text = text if text.isprintable() else ascii(text)
    return text if len(text) <= 60 else text[:57] + "..."
