"""Reads the settings of `seedpod eval STUDY`, among which a list is a sweep."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from seedpod.reports import ConfigResult
from seedpod.reports.settings import setting_value
from seedpod_core.errors import InputError
from seedpod_core.planner.space import value_key
from seedpod_core.spec.nesting import check_settings_depth
from seedpod_core.spec.settings import canonical_key, flatten

_ONE_SCALE = ("evaluation.objective", "evaluation.goal")


def _holds_a_list(key: str, configs: Sequence[ConfigResult]) -> bool:
    """An argument of the evaluation replaces the environment's of that name, and so do its wrappers."""
    keys = (key, key.replace("evaluation.", "environment.", 1))
    return any(isinstance(setting_value(config, each), list) for config in configs for each in keys)


def split_sweep(
    settings: Mapping[str, Any], configs: Sequence[ConfigResult]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The fixed settings, and each combination of the swept ones. Without a sweep there is one, which is empty.

    A setting that holds a list in any of `configs` is swept only by a list of lists.
    """
    check_settings_depth(settings)
    fixed = {}
    swept = {}
    for given_key, given in flatten(settings).items():
        key = canonical_key(given_key)
        value = given.tolist() if hasattr(given, "tolist") else given  # such as numpy.linspace(0, 1, 5)
        value = list(value) if isinstance(value, tuple | range) else value
        is_list = isinstance(value, list)
        is_list_of_lists = is_list and value and all(isinstance(item, list | tuple) for item in value)
        if not is_list or (not is_list_of_lists and _holds_a_list(key, configs)):
            fixed[key] = value
        elif not value:
            raise InputError(f"{key}: the sweep has no values. For an empty list as the value, write [[]].")
        elif key in _ONE_SCALE:
            raise InputError(f"{key}: a sweep is scored in one way. Give one value. Each episode's info is kept.")
        else:
            swept[key] = list({value_key(item): item for item in value}.values())
    return fixed, [dict(zip(swept, values, strict=True)) for values in product(*swept.values())]
