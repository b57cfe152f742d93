"""A pydantic model as a structural schema, the subset of JSON Schema that a CRD may use."""

from seedpod_core.spec.base import Model
from seedpod_operator.kube.objects import Object

FREE_FORM = "x-kubernetes-preserve-unknown-fields"

_COPIED_KEYS = ("type", "enum", "pattern", "required", "minLength", "maxLength", "minItems", "maxItems")
_INCLUSIVE_BOUNDS = {"ge": "minimum", "le": "maximum", "minimum": "minimum", "maximum": "maximum"}
_EXCLUSIVE_BOUNDS = {"gt": "minimum", "lt": "maximum", "exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}


def structural_schema(model: type[Model]) -> Object:
    schema = model.model_json_schema()
    return _convert(schema, schema.get("$defs", {}))


def _convert(schema: Object, definitions: Object) -> Object:
    """One node of a JSON Schema, and all below it. References are written out, since a CRD has none."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        node = _convert(definitions[name], definitions)
    elif "anyOf" in schema:
        options = [option for option in schema["anyOf"] if option.get("type") != "null"]
        node = _convert(options[0], definitions) if len(options) == 1 else _union(options)
    else:
        node = _constraints(schema) or {FREE_FORM: True}

    if "items" in schema:
        node["items"] = _convert(schema["items"], definitions)
    if "properties" in schema:
        node["properties"] = {key: _convert(field, definitions) for key, field in schema["properties"].items()}
    elif schema.get("additionalProperties"):
        node |= _map_values(schema["additionalProperties"], definitions)
    if description := _description(schema):
        node["description"] = description
    return node


def _union(options: list[Object]) -> Object:
    """A structural schema has no unions but integer-or-string. The operator checks the others."""
    if sorted(option.get("type", "") for option in options) != ["integer", "string"]:
        return {FREE_FORM: True}
    text = next(option for option in options if option["type"] == "string")
    pattern = text.get("pattern") or f"^({'|'.join(text['enum'])})$"
    return {"x-kubernetes-int-or-string": True, "pattern": pattern}


def _constraints(schema: Object) -> Object:
    """In a CRD, an exclusive bound is the plain bound with a flag beside it."""
    node = {key: schema[key] for key in _COPIED_KEYS if key in schema}
    for key, bound in (_INCLUSIVE_BOUNDS | _EXCLUSIVE_BOUNDS).items():
        if key in schema:
            node[bound] = schema[key]
    for key, bound in _EXCLUSIVE_BOUNDS.items():
        if key in schema:
            node[f"exclusive{bound.title()}"] = True
    if "const" in schema:
        node["enum"] = [schema["const"]]
    return node


def _map_values(values: Object | bool, definitions: Object) -> Object:
    """What a map's node says about its values. If they are free-form, the whole map is."""
    node = _convert(values, definitions) if isinstance(values, dict) else {FREE_FORM: True}
    return node if FREE_FORM in node else {"additionalProperties": node}


def _description(schema: Object) -> str:
    """A default goes only here: one that the API server filled in would override the task's preset."""
    description = " ".join(schema.get("description", "").split())
    default = schema.get("default")
    if isinstance(default, bool):
        default = str(default).lower()
    if isinstance(default, str | int | float) and default != "":
        description += f" Default: {default}."
    return description.strip()
