"""Suggests what was meant: for any misspelt name, and for the unknown keys of a spec."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel

from seedpod_core.spec import foreign_names


def _normalize(name: str) -> str:
    """The same for `learningRate`, `learning_rate` and `learning-rate`."""
    return name.lower().replace("_", "").replace("-", "")


def close_matches(name: str, known: Iterable[str], limit: int, cutoff: float = 0.7) -> list[str]:
    """Up to `limit` known names that resemble `name`, the most similar first."""
    by_normalized = {_normalize(each): each for each in known}
    matches = difflib.get_close_matches(_normalize(name[:100]), by_normalized, n=limit, cutoff=cutoff)
    return [by_normalized[match] for match in matches]


def closest(name: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The known name that `name` is most likely a misspelling of.

    Case, `_` and `-` are ignored. `cutoff` is the least similarity that counts, from 0 to 1.
    """
    matches = close_matches(name, known, limit=1, cutoff=cutoff)
    return matches[0] if matches else None


def blocks_of(annotation: Any) -> Iterator[type[BaseModel]]:
    """The blocks (nested models) that a field of this type can hold, also inside lists, maps and unions."""
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from blocks_of(argument)


def keys_of(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    """Every dotted key under `model`, those nearest the top first within each block."""
    fields = {prefix + (field.alias or name): field for name, field in model.model_fields.items()}
    yield from fields
    for key, field in fields.items():
        for block in blocks_of(field.annotation):
            yield from keys_of(block, key + ".")


def advise_on_unknown_key(
    key: str, block_path: Sequence[str], root: type[BaseModel], valid_keys: Sequence[str], algorithm: object = None
) -> str:
    """What to write in place of `key`, which was found in the block of `root` at `block_path`.

    `algorithm` is the one that the same block names, if it does.
    """
    is_sac = algorithm == "sac" or "sac" in block_path
    # SAC would ignore a key of PPO's, so none is offered for it.
    all_keys = [each for each in keys_of(root) if not (is_sac and "ppo" in each.split(".")[:-1])]
    name = _normalize(key)

    def find_anywhere(ending: str) -> str | None:
        return _nearest_key(ending, all_keys, block_path)

    if other_spelling := closest(key, valid_keys, cutoff=1):
        return f"Did you mean {other_spelling}?"

    in_other_block = find_anywhere(key)
    if in_other_block and "." in key:
        return (
            f"Did you mean {in_other_block}, written as one block inside another? "
            "Dotted keys are for --set and searches."
        )

    explanations = foreign_names.EXPLANATIONS | (foreign_names.SAC_EXPLANATIONS if is_sac else {})
    if name in explanations and find_anywhere("environment.count"):  # only a spec that holds a `train` block
        return explanations[name]

    equivalents = foreign_names.EQUIVALENTS | (foreign_names.SAC_EQUIVALENTS if is_sac else {})
    our_name = equivalents.get(name)
    if our_name and (our_key := find_anywhere(our_name)):
        remark = foreign_names.REMARKS.get(name, "")
        return f"Did you mean {our_key}?{remark}"

    if is_sac and not in_other_block and (our_name or _nearest_key(f"ppo.{key}", list(keys_of(root)), block_path)):
        return "This is a setting of PPO, and SAC has none like it. Remove it."

    if in_other_block:
        # The key is right somewhere else, so only a very similar one in this block is worth offering too.
        if similar := closest(key, valid_keys, cutoff=0.85):
            return f"Did you mean {similar}, or {in_other_block}?"
        return f"Did you mean {in_other_block}?"

    if similar := closest(key, valid_keys):
        return f"Did you mean {similar}?"
    last_parts = [each.rpartition(".")[2] for each in all_keys]
    if similar := closest(key, last_parts, cutoff=0.8):
        return f"Did you mean {find_anywhere(similar)}?"
    return f"The keys here are: {', '.join(valid_keys)}."


def _nearest_key(ending: str, keys: Sequence[str], block_path: Sequence[str]) -> str | None:
    """Of the dotted keys with that ending, the one that shares most of `block_path`, and then the least nested."""

    def distance(key: str) -> tuple[int, int]:
        shared_parts = set(key.split(".")) & set(block_path)
        return -len(shared_parts), key.count(".")

    candidates = [key for key in keys if _normalize(f".{key}").endswith(_normalize(f".{ending}"))]
    return min(candidates, key=distance, default=None)
