"""Rewrites pydantic's errors in the user's terms: which field, what is wrong, and what to write."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from seedpod_core.errors import InputError
from seedpod_core.spec.suggestions import advise_on_unknown_key, blocks_of, closest

KeyPath = tuple[str | int, ...]
"""The keys and list positions that lead to a value, such as `("network", "policyLayers", 0)`."""

MAX_DEPTH = 32
TOO_DEEP = f"this is nested more than {MAX_DEPTH} levels deep, which is the limit."

_MAX_SHOWN = 10
_MAX_EXAMINED = 100
_INTEGER = "a whole number, such as 500, 1e6 or 2M"
_MISSING = "this is required. Add it."
_BLOCK = "a block of keys and values"
# What each of pydantic's error types expected. The error's context fills the braces.
_EXPECTED = {
    "int_type": _INTEGER,
    "int_parsing": _INTEGER,
    "int_parsing_size": _INTEGER,
    "int_from_float": _INTEGER,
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
class FieldError:
    """What is wrong with one field. `path` has the keys as the user spelt them."""

    path: KeyPath
    problem: str
    empty_block: bool = False
    """The key should hold a block or a list, and holds nothing."""

    def __str__(self) -> str:
        if not self.path:
            return self.problem
        parts = [f"[{part}]" if isinstance(part, int) else f".{shorten(part)}" for part in self.path]
        key = "".join(parts).removeprefix(".")
        return f"{key}: {self.problem}"


class SpecError(InputError):
    """A spec that is not valid, with an error for each wrong field."""

    def __init__(self, field_errors: Sequence[FieldError]) -> None:
        super().__init__(field_errors)
        self.field_errors = field_errors
        self.faults = field_errors  # the released name

    def __str__(self) -> str:
        return join_messages([str(error) for error in self.field_errors])


def join_messages(messages: Sequence[str]) -> str:
    """The first few messages, one on each line."""
    lines = list(messages[:_MAX_SHOWN])
    if len(messages) > _MAX_SHOWN:
        lines.append("... and more.")
    return "\n".join(lines)


def value_at(data: Any, path: KeyPath) -> Any:
    """The value at `path`, or None if there is none."""
    for part in path:
        try:
            data = data[part]
        except (LookupError, TypeError):
            return None
    return data


def explain(model: type[BaseModel], data: Any, error: ValidationError) -> list[FieldError]:
    """One error for each wrong field of `data`. Pydantic gives one for each branch of a union."""
    details_at: dict[KeyPath, list[ErrorDetails]] = {}
    valid_keys_at: dict[KeyPath, list[str]] = {}
    for details in error.errors(include_url=False)[:_MAX_EXAMINED]:
        path, valid_keys = _locate(model, data, details)
        details_at.setdefault(path, []).append(details)
        valid_keys_at.setdefault(path, valid_keys)

    errors = []
    for path, all_details in details_at.items():
        # With an error further in, the value has the shape of one branch, and the other branches' errors mislead.
        if any(other != path and other[: len(path)] == path for other in details_at):
            continue
        first = all_details[0]
        if first["type"] == "extra_forbidden":
            block = value_at(data, path[:-1])
            errors.append(FieldError(path, _describe_unknown_key(model, path, valid_keys_at[path], block)))
        else:
            is_empty = first["input"] is None and first["type"] in ("model_type", "dict_type", "list_type")
            errors.append(FieldError(path, _describe_problem(all_details), empty_block=is_empty))
    return [each for each in errors if not _is_missing_through_typo(each, errors)]


def _is_missing_through_typo(error: FieldError, errors: list[FieldError]) -> bool:
    """Whether `error` is about a missing key, and another error already suggests that key for a misspelt one."""
    if error.problem != _MISSING:
        return False
    suggestion = f"Did you mean {error.path[-1]}?"
    return any(other.path[:-1] == error.path[:-1] and other.problem.endswith(suggestion) for other in errors)


def _locate(model: type[BaseModel], data: Any, details: ErrorDetails) -> tuple[KeyPath, list[str]]:
    """The error's path in `data`, and the valid keys of the block where it ends.

    Pydantic's own path also names the branches of unions, which the user never wrote. Those are left out.
    """
    blocks = [model]
    path: KeyPath = ()
    valid_keys: list[str] = []
    for position, part in enumerate(details["loc"], 1):
        fields = [(name, field) for block in blocks for name, field in block.model_fields.items()]
        valid_keys = list(dict.fromkeys(field.alias or name for name, field in fields))
        matching_fields = [field for name, field in fields if part in (name, field.alias)]
        container = value_at(data, path)
        is_unknown_key = position == len(details["loc"]) and details["type"] == "extra_forbidden"
        is_item = isinstance(part, int) or (isinstance(container, Mapping) and part in container)
        if matching_fields or is_unknown_key or is_item:
            path += (part,)
        if matching_fields:
            blocks = [block for field in matching_fields for block in blocks_of(field.annotation)]
    return path, valid_keys


def _describe_unknown_key(model: type[BaseModel], path: KeyPath, valid_keys: list[str], block: Any) -> str:
    *block_path, key = map(str, path)
    other_spelling = closest(key, valid_keys, cutoff=1)
    if other_spelling and other_spelling != key and isinstance(block, Mapping) and other_spelling in block:
        return f"this is {other_spelling} again, in another spelling. Remove one of the two."
    algorithm = block.get("algorithm") if isinstance(block, Mapping) else None
    return f"unknown key. {advise_on_unknown_key(key, block_path, model, valid_keys, algorithm)}"


def _describe_problem(all_details: list[ErrorDetails]) -> str:
    """One sentence for all of pydantic's errors about a field."""
    if all_details[0]["type"] == "missing":
        return _MISSING
    for details in all_details:
        if details["type"] not in _EXPECTED:  # such as the message of one of our validators
            return details["msg"].removeprefix("Value error, ").removesuffix(".") + "."

    value = all_details[0]["input"]
    expected = "; or ".join(dict.fromkeys(map(_describe_expected, all_details)))
    message = f"expected {expected}, but got {_describe_value(value)}."
    if expected == "text" and isinstance(value, int | float):
        return f"{message} Put it in quotes."
    if isinstance(value, str) and (choice := closest(value, _literal_choices(all_details), cutoff=0.6)):
        return f"{message} Did you mean {choice}?"
    return message


def _literal_choices(all_details: list[ErrorDetails]) -> list[str]:
    choices = []
    for details in all_details:
        if details["type"] == "literal_error":
            choices += re.findall(r"'([^']*)'", details["msg"])
    return choices


def _describe_expected(details: ErrorDetails) -> str:
    context = details.get("ctx", {})
    if str(context.get("pattern")).startswith("^[a-z0-9]([-a-z0-9]*[a-z0-9])?"):
        return _KUBERNETES_NAME
    return _EXPECTED[details["type"]].format(**context)


def _describe_value(value: Any) -> str:
    if value is None:
        return "nothing"
    if isinstance(value, Mapping):
        return "a block"
    if isinstance(value, list | tuple):
        return f"a list of {len(value)}"
    return shorten(json.dumps(value) if isinstance(value, bool) else repr(value))


def shorten(text: str) -> str:
    """A user's key or value as a message quotes it: brief, and with no control characters."""
    text = text if text.isprintable() else repr(text)
    return text if len(text) <= 60 else text[:57] + "..."
