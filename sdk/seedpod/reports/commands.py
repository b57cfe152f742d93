"""Builds the `seedpod train` command that repeats one run of a study."""

import json
import re
import shlex
from collections.abc import Mapping
from functools import cache
from typing import Any

from seedpod.reports.records import ConfigResult
from seedpod_core.spec.algorithms import DEFAULT_ALGORITHM
from seedpod_core.spec.presets import resolve

_YAML_KEYWORDS = ("true", "false", "null", "yes", "no", "on", "off", "nan", "inf")


def _fits_in_dotted_key(key: str) -> bool:
    """`--set` splits its argument at `=` and its key at dots, and strips the spaces around the key."""
    return key.isprintable() and re.fullmatch(r"[^.= ]+", key) is not None


def _settings(block: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """`block` by dotted keys. A map stays whole if it is empty, or if `--set` would misread one of its keys."""
    settings: dict[str, Any] = {}
    for key, value in block.items():
        if isinstance(value, Mapping) and value and all(map(_fits_in_dotted_key, value)):
            settings |= _settings(value, f"{prefix}{key}.")
        else:
            settings[f"{prefix}{key}"] = value
    return settings


def _assignment(key: str, value: Any) -> str:
    """The argument of `--set`. A string goes without quotes only if it cannot be read back as anything else."""
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z/][\w./:-]*", value)
    if is_word and value.lower() not in _YAML_KEYWORDS:
        return f"{key}={value}"
    readable = json.dumps(value, ensure_ascii=False)
    return f"{key}={readable if readable.isprintable() else json.dumps(value)}"


def _preset_settings(task: str, algorithm: str) -> dict[str, Any]:
    """What `seedpod train` takes for granted, once it is told the task and the algorithm."""
    preset = resolve({"task": task, "algorithm": algorithm}).plain()
    preset.pop("algorithm", None)
    return _settings(preset)


def _train_command(config: ConfigResult, preset: dict[str, Any]) -> str:
    """The command for its best seed. It sets whatever differs from the current preset, which may have changed since."""
    run = config.best_run or config.runs[0]
    train = dict(config.train)
    if run.parent:
        train["initFrom"] = {"run": run.parent_location, "checkpoint": run.inherited, "keep": "everything"}
    task = train.pop("task")
    steps = train.pop("steps")
    arguments = ["seedpod", "train", task, "--out", f"runs/{run.name}-again"]
    arguments += ["--steps", str(steps), "--seed", str(run.seed)]
    for key, value in _settings(train).items():
        is_taken_for_granted = key in preset and preset[key] == value
        if key != "seed" and not is_taken_for_granted:
            arguments += ["--set", _assignment(key, value)]
    return shlex.join(arguments)


def add_commands(ranked: list[ConfigResult]) -> None:
    """Give each configuration of one task its `command`."""
    preset_settings = cache(_preset_settings)
    for config in ranked:
        algorithm = config.train.get("algorithm", DEFAULT_ALGORITHM)
        config.command = _train_command(config, preset_settings(config.comparison_group.task, algorithm))
