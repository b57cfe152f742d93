"""A configuration's settings in full, and those of them that tell configurations apart."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from seedpod.reports.records import ConfigResult, searched_keys
from seedpod_core.errors import InputError
from seedpod_core.planner.space import value_key
from seedpod_core.planner.train_blocks import reads_setting
from seedpod_core.spec.algorithms import DEFAULT_ALGORITHM
from seedpod_core.spec.settings import flatten, setting_at
from seedpod_core.spec.train import TrainSpec


def _every_field(value: Any) -> Any:
    """As `plain()`, which leaves some keys out while they have their defaults."""
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        return {field.alias or name: _every_field(getattr(value, name)) for name, field in fields.items()}
    return [_every_field(item) for item in value] if isinstance(value, list) else value


def spelled_out(train: Mapping[str, Any]) -> dict[str, Any]:
    """A `train` block with every setting that its algorithm reads, so that it leans on no preset or default."""
    try:
        spec = TrainSpec.parse(train)
        block = _every_field(spec)
        if spec.network.has_automatic_noise:
            del block["network"]["initialLogStd"]
    except InputError:  # a search may combine values that do not fit together
        block = {"algorithm": DEFAULT_ALGORITHM, **train}
    algorithm = block["algorithm"]
    network = block.get("network", {})
    block["network"] = {key: network[key] for key in network if reads_setting(algorithm, f"network.{key}")}
    return {key: value for key, value in block.items() if reads_setting(algorithm, key)}


def _is_within(key: str, outer_keys: Sequence[str]) -> bool:
    return any(key == outer or key.startswith(f"{outer}.") for outer in outer_keys)


def _keys_that_differ_between_outputs(configs: Sequence[ConfigResult]) -> list[str]:
    """A setting that only some of the algorithms read does not count against the others."""
    if len({config.study for config in configs}) < 2:
        return []
    blocks = [flatten(config.settings) for config in configs]
    keys = dict.fromkeys(key for block in blocks for key in block if key != "seed")
    differing = []
    for key in keys:
        values_by_study = defaultdict(set)
        for config, block in zip(configs, blocks, strict=True):
            if reads_setting(block["algorithm"], key):
                values_by_study[config.study].add(value_key(block.get(key)))
        first, *others = values_by_study.values()
        if any(values != first for values in others):
            differing.append(key)
    return differing


def setting_columns(configs: Sequence[ConfigResult]) -> list[str]:
    """The dotted keys that were searched, and then those in which the outputs of `configs` differ."""
    searched = searched_keys(configs)
    return searched + [key for key in _keys_that_differ_between_outputs(configs) if not _is_within(key, searched)]


def setting_value(config: ConfigResult, key: str, absent: Any = None) -> Any:
    """What the configuration has for a dotted key, whether or not it was searched, or `absent` if it has none."""
    if key in config.parameters:
        return config.parameters[key]
    try:
        return setting_at(config.settings, key)
    except (KeyError, InputError):  # InputError is a wrapper that it lacks
        return flatten(config.settings).get(key, absent)  # an argument's own name may hold a dot
