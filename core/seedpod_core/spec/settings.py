"""Single settings of a `train` block: dotted keys, merging, and which may change when."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Literal, get_args

from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from seedpod_core.errors import InputError
from seedpod_core.spec.train import TrainSpec

Kind = Literal["structural", "tunable", "operational"]

_STRUCTURAL = (
    "task",
    "network",
    "environment.count",
    "environment.frameStack",
    "environment.valueOnly",
    "environment.policies",
)
_OPERATIONAL = ("workers", "device", "checkpoints", "logging", "evaluation.every", "environment.timeoutSeconds")


def _within(key: str, prefixes: tuple[str, ...]) -> bool:
    return any(key == prefix or key.startswith(prefix + ".") for prefix in prefixes)


def kind_of(key: str) -> Kind:
    """Structural settings are fixed, tunable ones change only in a child run, and operational ones at any time."""
    if _within(key, _OPERATIONAL):
        return "operational"
    return "structural" if _within(key, _STRUCTURAL) else "tunable"


def _block_of(annotation: Any) -> type[BaseModel] | None:
    options = (annotation, *get_args(annotation)) if type(None) in get_args(annotation) else (annotation,)
    return next((option for option in options if isinstance(option, type) and issubclass(option, BaseModel)), None)


@cache
def _blocks_in(block: type[BaseModel]) -> dict[str, type[BaseModel] | None]:
    return {to_camel(name): _block_of(field.annotation) for name, field in block.model_fields.items()}


def _canonical(parts: Iterable[str]) -> tuple[list[str], bool]:
    """The path in camelCase, and whether it ends at a block of settings rather than in a free-form value."""
    block: type[BaseModel] | None = TrainSpec
    path = []
    for part in parts:
        if block is not None:
            fields = _blocks_in(block)
            part = to_camel(part) if "_" in part and to_camel(part) in fields else part
            block = fields.get(part)
        path.append(part)
    return path, block is not None


def canonical_key(key: str) -> str:
    """`ppo.learning_rate` as `ppo.learningRate`. Keys inside free-form maps, such as `args`, stay as written."""
    return ".".join(_canonical(key.split("."))[0])


def flatten(block: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A nested block as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in block.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` laid over `base`. Maps merge; everything else is replaced."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if nested else value
    return merged


def with_settings(block: Mapping[str, Any], settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A camelCase `train` block with `settings` applied. Their keys may be dotted, nested or snake_case."""
    result = dict(block)
    for key, value in settings.items():
        if not all(str(key).split(".")):
            raise InputError(f"{key!r} is not a setting. Write its path with dots, as in ppo.learningRate.")
        path, is_block = _canonical(f"{prefix}{key}".split("."))
        if is_block and isinstance(value, Mapping) and value:
            result = with_settings(result, value, f"{prefix}{key}.")
            continue
        for part in reversed(path):
            value = {part: value}
        result = merge(result, value)
    return result


def differences(old: TrainSpec, new: TrainSpec) -> dict[str, tuple[Any, Any]]:
    """Each dotted key whose value differs, with its old and new value."""
    before, after = flatten(old.plain()), flatten(new.plain())
    return {key: (before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)}
