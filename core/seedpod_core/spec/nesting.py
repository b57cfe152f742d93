"""Holds settings to the nesting limit of files when their depth comes from dots in a key, or from Python."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from seedpod_core.errors import InputError
from seedpod_core.spec.field_errors import MAX_DEPTH, TOO_DEEP, shorten
from seedpod_core.spec.settings import with_settings
from seedpod_core.spec.study import StudySpec

# A study that has begun may be deeper than a new one, but not than this: pydantic reads no deeper JSON, such as orders.
MAX_STORED_DEPTH = 200
_TRAIN_DEPTH = 2  # in a study file, the block is under `spec` and `train`


def check_settings_depth(settings: Mapping[str, Any]) -> None:
    """Refuse settings that are too deep once their dotted keys are written out."""
    for key, value in settings.items():
        # The value is looked at alone first, since one that holds itself could not be written out.
        if _is_too_deep(value, 1) or _is_too_deep(with_settings({}, {key: value}), 0):
            raise InputError(f"{shorten(str(key))}: {TOO_DEEP} Each dot in a key counts as a level.")


def check_study_depth(spec: StudySpec, limit: int = MAX_DEPTH) -> None:
    """Refuse a study whose `train` block would be too deep, as it is or with any searched value."""
    if _is_too_deep(spec.train, _TRAIN_DEPTH, limit):
        raise InputError(f"train: {TOO_DEEP}")
    parameters = spec.search.parameters if spec.search else {}
    for key, values in parameters.items():
        depth = _TRAIN_DEPTH + len(key.split("."))
        choices = values if isinstance(values, list) else [values.min]
        if any(_is_too_deep(value, depth, limit) for value in choices):
            raise InputError(f"search.parameters: {shorten(key)}: {TOO_DEEP} Each dot in a key counts as a level.")


def _is_too_deep(value: Any, depth: int, limit: int = MAX_DEPTH) -> bool:
    """Whether `value`, which lies `depth` levels down, is or holds anything beyond the limit."""
    if depth > limit:
        return True
    if isinstance(value, BaseModel):
        value = dict(value)
    if isinstance(value, Mapping):
        value = list(value.values())
    return isinstance(value, list | tuple) and any(_is_too_deep(item, depth + 1, limit) for item in value)
