"""Single settings of a `train` block, by dotted keys such as `ppo.learningRate`: merging and comparing them."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, get_args

from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from seedpod_core.errors import InputError
from seedpod_core.spec.train import TrainSpec

SettingKind = Literal["structural", "tunable", "operational"]

_STRUCTURAL = (
    "task",
    "algorithm",
    "network",
    "environment.count",
    "environment.frameStack",
    "environment.valueOnly",
    "environment.policies",
    "demonstrations",
)
_OPERATIONAL = (
    "workers",
    "device",
    "checkpoints",
    "logging",
    "evaluation.every",
    "environment.timeoutSeconds",
    "environment.infoMetrics",
)
_WRAPPER_LISTS = (["environment", "wrappers"], ["evaluation", "wrappers"])


def _is_under(key: str, prefixes: tuple[str, ...]) -> bool:
    return any(key == prefix or key.startswith(prefix + ".") for prefix in prefixes)


def kind_of(key: str) -> SettingKind:
    """When the setting may change.

    A structural setting shapes the networks or their input, and is fixed. A tunable one may differ in a new run that
    starts from this one's checkpoint. An operational one does not affect learning, and may change at any time.
    """
    if _is_under(key, _OPERATIONAL):
        return "operational"
    return "structural" if _is_under(key, _STRUCTURAL) else "tunable"


def _block_type(annotation: Any) -> type[BaseModel] | None:
    """The model of a field that is declared as `Block` or `Block | None`."""
    is_optional = type(None) in get_args(annotation)
    options = get_args(annotation) if is_optional else (annotation,)
    for option in options:
        if isinstance(option, type) and issubclass(option, BaseModel):
            return option
    return None


@cache
def _block_types_by_key(block: type[BaseModel]) -> dict[str, type[BaseModel] | None]:
    return {to_camel(name): _block_type(field.annotation) for name, field in block.model_fields.items()}


def _canonical_path(key: str) -> tuple[list[str], bool]:
    """The parts of a dotted key in camelCase, and whether it names a whole block of settings."""
    block: type[BaseModel] | None = TrainSpec
    path = []
    for part in re.sub(r"(?<=wrappers)\[(\d+)\]", r".\1", key).split("."):  # errors write a position as wrappers[0]
        if block is not None:
            fields = _block_types_by_key(block)
            if "_" in part and to_camel(part) in fields:
                part = to_camel(part)
            block = fields.get(part)
        path.append(part)
    return path, block is not None


def canonical_key(key: str) -> str:
    """`ppo.learning_rate` as `ppo.learningRate`. Keys inside free-form maps, such as `args`, stay as written."""
    path, _ = _canonical_path(key)
    return ".".join(path)


def flatten(block: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A nested block as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in block.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` laid over `base`. Maps merge; everything else is replaced."""
    merged = dict(base)
    for key, value in changes.items():
        both_are_maps = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both_are_maps else value
    return merged


def with_settings(block: Mapping[str, Any], settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A camelCase `train` block with `settings` applied. Their keys may be dotted, nested or snake_case."""
    result = dict(block)
    for key, value in settings.items():
        if not all(str(key).split(".")):
            raise InputError(f"{key!r} is not a setting. Write its path with dots, as in ppo.learningRate.")
        path, is_block = _canonical_path(f"{prefix}{key}")
        if is_block and isinstance(value, Mapping) and value:
            result = with_settings(result, value, f"{prefix}{key}.")
            continue
        if (wrappers := _wrappers_reached_by(path, result)) is not None:
            path, value = path[:2], _with_wrapper_setting(wrappers, path, value)
        result = merge(result, nested(path, value))
    return result


def setting_at(block: Mapping[str, Any], key: str) -> Any:
    """The value of a dotted camelCase key. Raises KeyError if the block has none."""
    path = key.split(".")
    value: Any = block
    if (wrappers := _wrappers_reached_by(path, block)) is not None:
        value = wrappers[_wrapper_position(wrappers, path)]
        path = path[3:]
    for part in path:
        if not isinstance(value, Mapping):
            raise KeyError(key)
        value = value[part]
    return value


def nested(path: list[str], value: Any) -> Any:
    """`value` inside one map for each key of `path`."""
    for part in reversed(path):
        value = {part: value}
    return value


def _wrappers_reached_by(path: list[str], block: Mapping[str, Any]) -> list[Any] | None:
    """The list of wrappers that `path` leads into, if it does."""
    if len(path) < 3 or path[:2] not in _WRAPPER_LISTS or not isinstance(block.get(path[0]), Mapping):
        return None
    wrappers = block[path[0]].get("wrappers")
    is_list = isinstance(wrappers, list | tuple) and all(isinstance(wrapper, Mapping) for wrapper in wrappers)
    return list(wrappers) if is_list else None


def _wrapper_position(wrappers: list[Any], path: list[str]) -> int:
    """A key picks a wrapper by its position, or by its name without the module."""
    names = [str(wrapper.get("name")).rpartition(":")[2] for wrapper in wrappers]
    matches = [position for position, name in enumerate(names) if path[2] in (name, str(position))]
    if len(matches) == 1:
        return matches[0]
    problem = f"{len(matches)} wrappers are named {path[2]}" if matches else f"there is no wrapper {path[2]}"
    choices = ", ".join(f"{position} ({name})" for position, name in enumerate(names))
    advice = f"Choose from {choices}" if names else f"List it in {path[0]}.wrappers"
    raise InputError(f"{'.'.join(path)}: {problem}. {advice}.")


def _with_wrapper_setting(wrappers: list[Any], path: list[str], value: Any) -> list[Any]:
    position = _wrapper_position(wrappers, path)
    change = nested(path[3:], value)
    if not isinstance(change, Mapping) or change.keys() - {"name", "args"}:
        example = ".".join([*path[:3], "args", *(path[3:] or ["NAME"])])
        raise InputError(f"{'.'.join(path)}: a wrapper's arguments are under `args`, as in {example}.")
    return [*wrappers[:position], merge(wrappers[position], change), *wrappers[position + 1 :]]


def differences(old: TrainSpec, new: TrainSpec) -> dict[str, tuple[Any, Any]]:
    """Each dotted key whose value differs, with its old and new value."""
    if old.algorithm != new.algorithm:  # then their other settings cannot be compared
        return {"algorithm": (old.algorithm, new.algorithm)}
    old_block, new_block = old.plain(), new.plain()
    if old_block == new_block:
        return {}
    before, after = flatten(old_block), flatten(new_block)
    changed = [key for key in before | after if before.get(key) != after.get(key)]
    return {key: (before.get(key), after.get(key)) for key in changed}
