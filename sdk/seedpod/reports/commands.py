"""The command and the file that train one run of a study again. Both spell out every setting."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from typing import Any

from seedpod.reports.formatting import format_count, format_names
from seedpod.reports.records import ConfigResult, RunResult
from seedpod_core.spec.printing import to_yaml

_FILE_HEADER = "# Every setting of one run, from its report. Use it with: seedpod train FILE --out RUN"
_YAML_KEYWORDS = ("true", "false", "null", "yes", "no", "on", "off", "nan", "inf")


def relative_location(location: str) -> str:
    """A folder as seen from the working directory, so that a report names nobody's home. A URL stays as it is."""
    if not os.path.isabs(location):
        return location
    path = os.path.relpath(location)
    return f"./{path}" if path.startswith(("-", "~")) else path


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
    readable = json.dumps(value)
    if "\\u" in readable and (unescaped := json.dumps(value, ensure_ascii=False)).isprintable():
        readable = unescaped
    return f"{key}={readable}"


def _run_to_repeat(config: ConfigResult) -> RunResult:
    return config.best_run or config.runs[0]


def _train_block(config: ConfigResult) -> dict[str, Any]:
    """The block of its best seed. A parent's checkpoint is named by its step, since `best` and `latest` may move."""
    run = _run_to_repeat(config)
    block: dict[str, Any] = {key: value for key, value in config.settings.items() if value is not None}
    block["seed"] = run.seed
    if run.parent:
        block["initFrom"] = {"run": run.parent_location, "checkpoint": run.inherited, "keep": "everything"}
    elif run.started_from and "initFrom" in block:
        block["initFrom"] = block["initFrom"] | {"run": run.started_from.run, "checkpoint": run.started_from.step}
    if "initFrom" in block:
        origin = {key: value for key, value in block["initFrom"].items() if key != "inherit"}  # all is spelled out
        block["initFrom"] = origin | {"run": relative_location(origin["run"])}
    if "demonstrations" in block and os.path.isabs(data := block["demonstrations"]["data"]):
        block["demonstrations"] = block["demonstrations"] | {"data": f"./{os.path.relpath(data)}"}  # not to be an id
    return block


def _out_option(config: ConfigResult) -> list[str]:
    return ["--out", f"runs/{_run_to_repeat(config).name}-again"]


def train_command(config: ConfigResult) -> str:
    """One command that trains its best seed again."""
    block = _train_block(config)
    arguments = ["seedpod", "train", block.pop("task"), *_out_option(config)]
    arguments += ["--steps", str(block.pop("steps")), "--seed", str(block.pop("seed"))]
    for key, value in _settings(block).items():
        arguments += ["--set", _assignment(key, value)]
    return shlex.join(arguments)


def train_file(config: ConfigResult) -> str:
    """The same as a YAML file for `seedpod train`."""
    return f"{_FILE_HEADER}\n{to_yaml([{'train': _train_block(config)}])}"


def train_file_name(config: ConfigResult) -> str:
    """A name for `train_file`."""
    return re.sub(r"[^\w.-]+", "-", _run_to_repeat(config).name).lstrip("-.")[:100] + ".yaml"


def train_file_command(config: ConfigResult) -> str:
    """The command that uses `train_file`."""
    return shlex.join(["seedpod", "train", train_file_name(config), *_out_option(config)])


def eval_command(config: ConfigResult) -> str:
    """The command that scores its best seed's stored policy."""
    return shlex.join(["seedpod", "eval", relative_location(_run_to_repeat(config).location)])


def repeat_caveat(config: ConfigResult) -> str | None:
    """Why training its best seed again cannot give the same numbers to the end, if it cannot."""
    steps = _run_to_repeat(config).resumed_at
    if not steps:
        return None
    where = format_names([format_count(step) for step in steps])
    return (
        f"This run stopped and resumed at step {where}, where its episodes started over. A repeat trains without "
        "stopping, so its numbers will differ."
    )
