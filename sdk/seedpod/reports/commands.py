"""The command that trains one run of a study again."""

import json
import re
import shlex
from typing import Any

from seedpod.reports.records import ConfigResult
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import flatten, kind_of


def _assignment(key: str, value: Any) -> list[str]:
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z/][\w./:-]*", value)
    reads_back = is_word and value.lower() not in ("true", "false", "null", "yes", "no", "on", "off", "nan", "inf")
    return ["--set", f"{key}={value if reads_back else json.dumps(value)}"]


def _train_command(config: ConfigResult, preset: dict[str, Any]) -> str:
    """For its best seed. It sets whatever differs from today's preset, so it holds after the preset has changed."""
    run, train = config.best_run or config.runs[0], dict(config.train)
    if run.parent:
        parent = f"{run.location.rpartition('/')[0]}/{run.parent}"
        train["initFrom"] = {"run": parent, "checkpoint": run.inherited, "keep": "everything"}
    words = ["seedpod", "train", train.pop("task"), "--out", f"runs/{run.name}-again"]
    words += ["--steps", str(train.pop("steps")), "--seed", str(run.seed)]
    for key, value in flatten(train).items():
        matters = kind_of(key) != "operational" and key != "seed"
        words += _assignment(key, value) if matters and (key not in preset or preset[key] != value) else []
    return shlex.join(words)


def add_commands(ranked: list[ConfigResult]) -> None:
    """Give each configuration of one task its `command`."""
    preset = flatten(resolve({"task": ranked[0].comparison_group.task}).plain())
    for config in ranked:
        config.command = _train_command(config, preset)
