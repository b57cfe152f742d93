"""Makes docs/reference.md from the models that validate the specs, and from the command line itself."""

import json

import typer

from seedpod.cli.main import app
from seedpod_core.spec.render import RenderSpec
from seedpod_core.spec.search import Range
from seedpod_core.spec.settings import kind_of
from seedpod_core.spec.study import Metadata, StudySpec
from seedpod_core.spec.suggestions import blocks_of
from seedpod_core.spec.train import TrainSpec

INTRODUCTION = """\
# Reference

Every setting and every command. `make refresh` writes this page from the code. [Study files](study-files.md) has the
spellings that are accepted.

## The `train` block

These keys go under `spec.train` in a Study, after `--set`, and in a search's `parameters`. A task's preset
(`seedpod presets`) replaces some of the defaults. A setting's kind says when it may change:

| Kind | It may change |
|---|---|
| structural | Never. |
| tunable | In a new run that starts from a checkpoint (`initFrom`). `steps` may also be raised in the same run. |
| operational | At any restart. |
"""
_TYPE_NAMES = {"integer": "whole number", "number": "number", "string": "text", "boolean": "true or false"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_BOUNDS |= {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}  # pydantic's own names, which it keeps behind a validator


def commands():
    """The visible commands, by name."""
    return {name: each for name, each in typer.main.get_command(app).commands.items() if not each.hidden}


def _type_text(schema):
    if "anyOf" in schema:
        bounds = {key: schema[key] for key in _BOUNDS if key in schema}
        options = [_type_text(option | bounds) for option in schema["anyOf"] if option.get("type") != "null"]
        return " or ".join(dict.fromkeys(options))
    if "$ref" in schema:
        return "range" if schema["$ref"].endswith("/Range") else "block"
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{value}`" for value in schema.get("enum") or [schema["const"]])
    if schema.get("type") in ("array", "object"):
        inner = schema.get("items") or schema.get("additionalProperties")
        kind = "list" if schema["type"] == "array" else "map"
        return f"{kind} ({_type_text(inner)})" if isinstance(inner, dict) and inner else kind
    bounds = [f"{sign} {schema[key]:,}" for key, sign in _BOUNDS.items() if key in schema]
    return f"{_TYPE_NAMES[schema['type']]} {', '.join(bounds)}".strip()


def _default_text(field, block):
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    if block or default is None:
        return ""
    return f"`{json.dumps(default)}`".replace('"', "")


def _rows(model, prefix=""):
    """Key, type, default and meaning of each setting, with those of its blocks after it."""
    schemas = model.model_json_schema()["properties"]
    for field in model.model_fields.values():
        key = prefix + field.alias
        kind = _type_text(schemas[field.alias])
        block = next((block for block in blocks_of(field.annotation) if block is not Range), None)
        meaning = field.description or (block and block.__doc__)
        assert meaning, f"{model.__name__}.{field.alias} needs a docstring"
        yield key, kind, _default_text(field, block), meaning
        # The train block has a table of its own, and a Render's pods are a Study's.
        if block and block is not TrainSpec and model is not RenderSpec:
            yield from _rows(block, key + ("[]." if kind.startswith("list") else "."))


def _table(heads, rows):
    rule = "|---" * len(heads) + "|\n"
    return _table_line(heads) + rule + "".join(map(_table_line, rows))


def _table_line(cells):
    escaped = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
    return f"| {' | '.join(escaped)} |\n"


def _settings_table(model, prefix=""):
    return _table(["Key", "Type", "Default", "Meaning"], ([f"`{key}`", *rest] for key, *rest in _rows(model, prefix)))


def _train_settings_table():
    rows = (
        [f"`{key}`", kind, default, "" if kind == "block" else kind_of(key.replace("[]", "")), meaning]
        for key, kind, default, meaning in _rows(TrainSpec)
    )
    return _table(["Key", "Type", "Default", "Kind", "Meaning"], rows)


def _command_section(name, command):
    def spelling(parameter):
        if parameter.param_type_name == "argument":
            return parameter.metavar or parameter.name.upper()
        value = "" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}"
        return ", ".join(parameter.opts + parameter.secondary_opts) + value

    def default(parameter):
        if parameter.required:
            return "required"
        return "" if parameter.default is None or parameter.default is False else f"`{parameter.default}`"

    rows = [[f"`{spelling(each)}`", default(each), each.help or ""] for each in command.params if not each.hidden]
    table = "\n" + _table(["Argument", "Default", "Meaning"], rows) if rows else ""
    return f"### seedpod {name}\n\n{' '.join(command.help.split())}\n{table}"


def page():
    sections = [
        INTRODUCTION,
        _train_settings_table(),
        "## Study\n\n`apiVersion: seedpod.dev/v1alpha1`, `kind: Study`.\n",
        _settings_table(Metadata, "metadata."),
        "Under `spec`:\n",
        _settings_table(StudySpec),
        "A range in `search.parameters`:\n",
        _settings_table(Range),
        "## Render\n\n`apiVersion: seedpod.dev/v1alpha1`, `kind: Render`. Under `spec`, with `pods` as in a Study:\n",
        _settings_table(RenderSpec),
        "## Commands\n\nExit status: 0 done, 1 failed, 2 bad input, 130 stopped by Ctrl-C, 143 stopped by SIGTERM.\n",
        *(_command_section(name, command) for name, command in commands().items()),
    ]
    return "\n".join(sections)
