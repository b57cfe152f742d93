"""Changing a study from the command line, as `--set` does."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from pydantic.alias_generators import to_camel

from seedpod_core.errors import InputError
from seedpod_core.spec.nesting import check_settings_depth
from seedpod_core.spec.search import flatten_parameters
from seedpod_core.spec.settings import canonical_key, flatten, merge, nested, with_settings
from seedpod_core.spec.study import StudyResource, StudySpec

_SEARCHED = "search.parameters."
_FREE_FORM = ("env", "labels", "annotations", "nodeSelector", "redo")  # maps whose keys stay as written


def with_overrides(study: StudyResource, settings: Mapping[str, Any] | None) -> StudyResource:
    """The study with `settings` on top. A key is of its `spec`, such as `seeds`, or else of its `train` block."""
    if not settings:
        return study
    check_settings_depth(settings)
    document = study.given()
    spec = document["spec"]
    train_settings: dict[str, Any] = {}
    for written, value in settings.items():
        key = written.removeprefix("spec.")
        field, _, rest = key.partition(".")
        if key == "train" and isinstance(value, Mapping):
            train_settings |= dict(value)
        elif field == "train" or field not in StudySpec.model_fields:
            train_settings[rest if field == "train" else key] = value
        elif key.startswith(_SEARCHED):
            spec = _with_searched(spec, flatten_parameters({key.removeprefix(_SEARCHED): value}))
        else:
            spec = merge(spec, nested(_path_in_spec(key), value))
    spec["train"] = with_settings(spec["train"], train_settings)
    changed = StudyResource.parse(document | {"spec": spec})
    _refuse_searched(changed.spec, train_settings)
    return changed


def _path_in_spec(key: str) -> list[str]:
    first, _, rest = key.partition(".")
    if not rest:
        return [to_camel(first) if "_" in first else first]
    (name,) = _path_in_spec(first)
    return [name, rest] if name in _FREE_FORM else [name, *_path_in_spec(rest)]


def _with_searched(spec: dict[str, Any], pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Each setting's values replace those that it had. `KEY.max` changes one field of a range."""
    search = spec.get("search") or {}
    parameters = dict(search.get("parameters", {}))
    for key, values in pairs:
        setting, _, field = key.rpartition(".")
        if isinstance(parameters.get(setting), Mapping):
            parameters[setting] = parameters[setting] | {field: values}
        else:
            parameters[key] = values
    return spec | {"search": search | {"parameters": parameters}}


def _refuse_searched(spec: StudySpec, train_settings: Mapping[str, Any]) -> None:
    for key in map(canonical_key, flatten(train_settings)):
        if spec.search and key in spec.search.parameters:
            raise InputError(
                f"--set {key}: the search gives this its values, so yours would be ignored. "
                f"Change those, as in --set '{_SEARCHED}{key}=[A, B]'."
            )


def with_redo(study: StudyResource, runs: Iterable[str]) -> StudyResource:
    """The study, asking for `runs` to be trained again. The time tells this request from earlier ones."""
    reason = f"asked for at {datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
    return with_overrides(study, {f"redo.{run}": reason for run in runs})


def run_names(runs: str | Iterable[str]) -> list[str]:
    """The names of runs that were given by name or by folder."""
    return [str(run).rstrip("/").rpartition("/")[2] for run in ([runs] if isinstance(runs, str) else runs)]
