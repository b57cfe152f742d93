"""The CustomResourceDefinitions, made from the pydantic models. Refresh them with

python -m seedpod_operator.crds manifests/crds
"""

import sys
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import yaml

from seedpod_core.spec.base import Model
from seedpod_core.spec.render import RenderSpec
from seedpod_core.spec.settings import kind_of
from seedpod_core.spec.study import StudySpec
from seedpod_operator.kube.api import RENDER, STUDY, Kind, Object
from seedpod_operator.status.models import RenderStatus, StudyStatus

_ANYTHING = "x-kubernetes-preserve-unknown-fields"
_KEPT = ("type", "enum", "pattern", "required", "minLength", "maxLength", "minItems", "maxItems")
_BOUNDS = {"ge": "minimum", "le": "maximum", "minimum": "minimum", "maximum": "maximum"}
_OPEN_BOUNDS = {"gt": "minimum", "lt": "maximum", "exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
_NEW_STUDY = "would mix results. Start a new study with another output"


def _union(options: list[Object]) -> Object:
    """A structural schema has no unions but this one. The operator judges the others."""
    if sorted(option.get("type", "") for option in options) != ["integer", "string"]:
        return {_ANYTHING: True}
    text = next(option for option in options if option["type"] == "string")
    return {"x-kubernetes-int-or-string": True, "pattern": text.get("pattern") or f"^({'|'.join(text['enum'])})$"}


def _scalar(schema: Object) -> Object:
    node = {key: schema[key] for key in _KEPT if key in schema}
    node |= {name: schema[key] for key, name in (_BOUNDS | _OPEN_BOUNDS).items() if key in schema}
    node |= {f"exclusive{name.title()}": True for key, name in _OPEN_BOUNDS.items() if key in schema}
    return node | ({"enum": [schema["const"]]} if "const" in schema else {})


def _structural(schema: Object, definitions: Object) -> Object:
    """Defaults go into descriptions only: one that the API server filled in would override the task's preset."""
    description = " ".join(schema.get("description", "").split())
    if "$ref" in schema:
        node = _structural(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    elif "anyOf" in schema:
        options = [option for option in schema["anyOf"] if option.get("type") != "null"]
        node = _structural(options[0], definitions) if len(options) == 1 else _union(options)
    else:
        node = _scalar(schema) or {_ANYTHING: True}
    if "items" in schema:
        node["items"] = _structural(schema["items"], definitions)
    if "properties" in schema:
        node["properties"] = {key: _structural(each, definitions) for key, each in schema["properties"].items()}
    elif values := schema.get("additionalProperties"):
        values = {_ANYTHING: True} if values is True else _structural(values, definitions)
        node |= values if _ANYTHING in values else {"additionalProperties": values}
    if isinstance(default := schema.get("default"), str | int | float) and default != "":
        description += f" Default: {str(default).lower() if isinstance(default, bool) else default}."
    return node | ({"description": description.strip()} if description else {})


def _schema(model: type[Model]) -> Object:
    schema = model.model_json_schema()
    return _structural(schema, schema.get("$defs", {}))


def _is_typed(node: Object) -> bool:
    inner = [*node.get("properties", {}).values(), *([node["items"]] if "items" in node else [])]
    return _ANYTHING not in node and all(map(_is_typed, inner))


def _is_fixed(path: str) -> bool:
    return not path.startswith("train.") or (path != "train.steps" and kind_of(path[len("train.") :]) != "operational")


def _fixed_paths(path: str, node: Object) -> Iterator[str]:
    """The largest parts of a block that must not change. Free-form parts are left to the operator: CEL would compare
    them as stored, where 1.0 has become 1."""
    fields = {f"{path}.{key}": each for key, each in node.get("properties", {}).items()}
    if _is_typed(node) and all(map(_is_fixed, (path, *fields))):
        yield path
    else:
        for inner, each in fields.items():
            yield from _fixed_paths(inner, each)


def _unchanged(path: str, why: str) -> Object:
    """CEL's optional fields would be shorter, but the API server cannot estimate their cost."""
    steps = list(accumulate(path.split("."), lambda outer, inner: f"{outer}.{inner}"))
    now, before = (" && ".join(f"has({root}.{step})" for step in steps) for root in ("self", "oldSelf"))
    rule = f"{now} ? {before} && self.{path} == oldSelf.{path} : !({before})"
    return {"rule": rule, "message": f"Changing {path} {why}."}


def _study_spec() -> Object:
    spec = _schema(StudySpec)
    fields = spec["properties"]
    spec["required"] = sorted({*spec["required"], "output"})
    remote = "self.startsWith('gs://') || self.startsWith('pvc://')"
    advice = "A study on a cluster needs gs://BUCKET/PREFIX or pvc://CLAIM/PATH."
    fields["output"]["x-kubernetes-validations"] = [{"rule": remote, "message": advice}]
    fields["train"]["properties"]["steps"]["x-kubernetes-validations"] = [
        {"rule": "self >= oldSelf", "message": "train.steps can only grow."}
    ]
    paths = [path for block in ("train", "search", "code") for path in _fixed_paths(block, fields[block])]
    spec["x-kubernetes-validations"] = [
        _unchanged("output", "would leave results behind. Start a new study"),
        {"rule": "has(self.search) == has(oldSelf.search)", "message": f"Adding or removing search {_NEW_STUDY}."},
        *(_unchanged(path, _NEW_STUDY) for path in paths),
    ]
    return spec


def _render_spec() -> Object:
    spec = _schema(RenderSpec)
    spec["x-kubernetes-validations"] = [
        {"rule": "has(self.study) || (has(self.runs) && size(self.runs) > 0)", "message": "Give study, or runs."},
        *(_unchanged(key, "is not possible. Create another Render") for key in spec["properties"] if key != "pods"),
    ]
    return spec


def _column(name: str, path: str, kind: str = "string", wide: bool = False) -> Object:
    return {"name": name, "type": kind, "jsonPath": path} | ({"priority": 1} if wide else {})


def _definition(kind: Kind, description: str, spec: Object, status: type[Model], columns: list[Object]) -> Object:
    group, version = kind.api_version.split("/")
    state = _schema(status)
    state["properties"]["conditions"] |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    properties = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"}}
    schema = {"description": description, "type": "object", "required": ["spec"]}
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            _column("Phase", ".status.phase"),
            *columns,
            _column("Age", ".metadata.creationTimestamp", "date"),
            _column("Message", ".status.message", wide=True),
        ],
        "schema": {"openAPIV3Schema": schema | {"properties": properties | {"spec": spec, "status": state}}},
    }
    names = {"kind": kind.name, "plural": kind.plural, "singular": kind.name.lower(), "categories": ["seedpod"]}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{group}"},
        "spec": {"group": group, "names": names, "scope": "Namespaced", "versions": [served]},
    }


def definitions() -> dict[str, Any]:
    """Each definition, by its file's name."""
    study_columns = [
        _column("Task", ".spec.train.task"),
        _column("Ended", ".status.progress"),
        _column("Running", ".status.counts.running", "integer"),
        _column("Failed", ".status.counts.failed", "integer"),
        _column("Best", ".status.best.score", "number"),
        _column("Output", ".spec.output", wide=True),
    ]
    render_columns = [_column("Study", ".spec.study"), _column("Rendered", ".status.rendered", "integer")]
    study = "Trains PPO over seeds and settings, and stores the results."
    return {
        "studies.yaml": _definition(STUDY, study, _study_spec(), StudyStatus, study_columns),
        "renders.yaml": _definition(RENDER, "Makes videos of runs.", _render_spec(), RenderStatus, render_columns),
    }


def as_text(definition: Object) -> str:
    header = "# Generated from the pydantic models by `python -m seedpod_operator.crds manifests/crds`.\n"
    return header + yaml.safe_dump(definition, sort_keys=False, width=110)


if __name__ == "__main__":
    for file, definition in definitions().items():
        (Path(sys.argv[1]) / file).write_text(as_text(definition))
