"""Builds the `seedpod train` command that repeats one run of a study."""

import json
import re
import shlex
from typing import Any

from seedpod.reports.records import ConfigResult
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import flatten, kind_of

_YAML_KEYWORDS = ("true", "false", "null", "yes", "no", "on", "off", "nan", "inf")


def _assignment(key: str, value: Any) -> str:
    """The argument of `--set`. A string goes without quotes only if it cannot be read back as anything else."""
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z/][\w./:-]*", value)
    if is_word and value.lower() not in _YAML_KEYWORDS:
        return f"{key}={value}"
    return f"{key}={json.dumps(value)}"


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
    for key, value in flatten(train).items():
        if key == "seed" or kind_of(key) == "operational":
            continue
        if key not in preset or preset[key] != value:
            arguments += ["--set", _assignment(key, value)]
    return shlex.join(arguments)


def add_commands(ranked: list[ConfigResult]) -> None:
    """Give each configuration of one task its `command`."""
    task = ranked[0].comparison_group.task
    preset = flatten(resolve({"task": task}).plain())
    for config in ranked:
        config.command = _train_command(config, preset)
