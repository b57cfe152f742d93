"""The CustomResourceDefinitions, made from the pydantic models. Refresh them with

python -m seedpod_operator.crds manifests/crds
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from seedpod_core.spec.algorithms import BUILT_IN_ALGORITHMS, DEFAULT_ALGORITHM
from seedpod_core.spec.base import Model
from seedpod_core.spec.render import RenderSpec
from seedpod_core.spec.settings import kind_of
from seedpod_core.spec.study import StudySpec
from seedpod_core.store.schemes import remote_url_forms, remote_url_rule
from seedpod_operator.builders.crd_schema import FREE_FORM, structural_schema
from seedpod_operator.kube.kinds import RENDER, STUDY, Kind
from seedpod_operator.kube.objects import Object
from seedpod_operator.status.models import RenderStatus, StudyStatus

_RULES = "x-kubernetes-validations"  # CEL expressions that the API server checks at each write
_WOULD_MIX_RESULTS = "would mix results. Start a new study with another output"


def _is_fully_typed(node: Object) -> bool:
    """Whether nothing in it is free-form."""
    inner_nodes = list(node.get("properties", {}).values())
    if "items" in node:
        inner_nodes.append(node["items"])
    return FREE_FORM not in node and all(map(_is_fully_typed, inner_nodes))


def _is_immutable(path: str) -> bool:
    """Within `train`, the steps and the settings that do not affect results may be edited."""
    if not path.startswith("train."):
        return True
    setting = path.removeprefix("train.")
    return setting != "steps" and kind_of(setting) != "operational"


def _immutable_paths(path: str, node: Object) -> Iterator[str]:
    """The largest parts of a block that must not change.

    Free-form parts are left to the operator: CEL would compare them as stored, where 1.0 has become 1.
    """
    fields = {f"{path}.{key}": field for key, field in node.get("properties", {}).items()}
    if _is_fully_typed(node) and all(map(_is_immutable, (path, *fields))):
        yield path
    else:
        for field_path, field in fields.items():
            yield from _immutable_paths(field_path, field)


def _is_set(root: str, path: str) -> str:
    """CEL for whether each level of `path` exists. Its optional fields are shorter, but their cost has no estimate."""
    keys = path.split(".")
    levels = [".".join(keys[:depth]) for depth in range(1, len(keys) + 1)]
    return " && ".join(f"has({root}.{level})" for level in levels)


def _immutability_rule(path: str, consequence: str) -> Object:
    is_set = _is_set("self", path)
    was_set = _is_set("oldSelf", path)
    rule = f"{is_set} ? {was_set} && self.{path} == oldSelf.{path} : !({was_set})"
    return {"rule": rule, "message": f"Changing {path} {consequence}."}


def _edit_rule(path: str) -> Object:
    """An algorithm's block may also come with the edit that adds the algorithm to the search."""
    rule = _immutability_rule(path, _WOULD_MIX_RESULTS)
    algorithm = path.removeprefix("train.").partition(".")[0]
    if algorithm in BUILT_IN_ALGORITHMS:
        old_algorithm = f"(has(oldSelf.train.algorithm) ? oldSelf.train.algorithm : '{DEFAULT_ALGORITHM}')"
        is_added = f"has(self.search) && !has(oldSelf.train.{algorithm}) && {old_algorithm} != '{algorithm}'"
        rule["rule"] = f"({is_added}) || ({rule['rule']})"
    return rule


def _study_spec() -> Object:
    spec = structural_schema(StudySpec)
    fields = spec["properties"]
    spec["required"] = sorted({*spec["required"], "output"})
    output_advice = f"A study on a cluster needs {remote_url_forms()}."
    fields["output"][_RULES] = [{"rule": remote_url_rule(), "message": output_advice}]
    steps = fields["train"]["properties"]["steps"]
    steps[_RULES] = [{"rule": "self >= oldSelf", "message": "train.steps can only grow."}]

    spec[_RULES] = [
        _immutability_rule("output", "would leave results behind. Start a new study"),
        {"rule": "has(self.search) || !has(oldSelf.search)", "message": f"Removing search {_WOULD_MIX_RESULTS}."},
    ]
    # The rest of a search may grow, which only the operator can judge.
    blocks = {"train": fields["train"], "code": fields["code"]}
    blocks |= {f"search.{key}": fields["search"]["properties"][key] for key in ("halving", "population")}
    for block, node in blocks.items():
        for path in _immutable_paths(block, node):
            spec[_RULES].append(_edit_rule(path))
    return spec


def _render_spec() -> Object:
    spec = structural_schema(RenderSpec)
    names_its_runs = "has(self.study) || (has(self.runs) && size(self.runs) > 0)"
    spec[_RULES] = [{"rule": names_its_runs, "message": "Give study, or runs."}]
    for field in spec["properties"]:
        if field != "pods":
            spec[_RULES].append(_immutability_rule(field, "is not possible. Create another Render"))
    return spec


def _column(name: str, path: str, value_type: str = "string", wide: bool = False) -> Object:
    """A column of `kubectl get`. A `wide` one shows only with `-o wide`."""
    column: Object = {"name": name, "type": value_type, "jsonPath": path}
    if wide:
        column["priority"] = 1
    return column


def _definition(kind: Kind, description: str, spec: Object, status_model: type[Model], columns: list[Object]) -> Object:
    group, version = kind.api_version.split("/")
    status = structural_schema(status_model)
    status["properties"]["conditions"] |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    properties = {
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"type": "object"},
        "spec": spec,
        "status": status,
    }
    schema = {"description": description, "type": "object", "required": ["spec"], "properties": properties}
    served_version = {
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
        "schema": {"openAPIV3Schema": schema},
    }
    names = {"kind": kind.name, "plural": kind.plural, "singular": kind.name.lower(), "categories": ["seedpod"]}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{group}"},
        "spec": {"group": group, "names": names, "scope": "Namespaced", "versions": [served_version]},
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
    """A definition as its file holds it."""
    header = "# Generated from the pydantic models by `python -m seedpod_operator.crds manifests/crds`.\n"
    return header + yaml.safe_dump(definition, sort_keys=False, width=110)


if __name__ == "__main__":
    for file, definition in definitions().items():
        (Path(sys.argv[1]) / file).write_text(as_text(definition))
