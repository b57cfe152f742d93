"""Handing a study to the operator."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from seedpod.cluster.code_upload import CodeUpload, Requirements, prepare_upload
from seedpod.cluster.connection import NOT_INSTALLED, Connection, connect
from seedpod.cluster.dataset_upload import DatasetUpload, pin_datasets
from seedpod.cluster.outputs import open_output, require_output_in_namespace
from seedpod.cluster.study_edits import check_changes, edited_spec
from seedpod.cluster.study_loading import load_for_cluster
from seedpod_core.code import Selection
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.fine_tuning import describe_study_parent
from seedpod_core.orders import Code
from seedpod_core.planner import check_new_study, check_pod_memory, study_warnings
from seedpod_core.spec.files import StudySource
from seedpod_core.spec.overrides import run_names, with_redo
from seedpod_core.spec.study import API_VERSION, StudyResource, StudySpec
from seedpod_core.store.schemes import is_remote
from seedpod_operator.client import STUDY, ApiError, Object

Action = Literal["created", "updated", "unchanged", "checked"]

_CONFLICT_TRIES = 5
_log = logging.getLogger("seedpod")


@dataclass(frozen=True)
class Submission:
    """What `submit` did. A dry run has the action `checked`, and a namespace only if one was named."""

    name: str
    namespace: str | None
    output: str
    action: Action
    code: Code | None = None
    files: Selection | None = None
    """What was sent of the folder, and what was left out."""
    notes: Sequence[str] = ()
    """Lines for the user: what the study starts from, or what an edit leads to."""

    def plain(self) -> dict[str, Any]:
        """As camelCase JSON values."""
        code = self.code and self.code.plain()
        if code and self.files:
            code |= {"files": self.files.files, "leftOut": self.files.left_out, "bytes": self.files.size}
        return {
            "name": self.name,
            "namespace": self.namespace,
            "output": self.output,
            "action": self.action,
            "code": code,
        }


def submit(
    study: StudySource,
    *,
    name: str | None = None,
    out: str | None = None,
    settings: Mapping[str, Any] | None = None,
    redo: Sequence[str] = (),
    code: str | os.PathLike[str] | None = None,
    include: Sequence[str] = (),
    requirements: Requirements = (),
    dry_run: bool = False,
    namespace: str | None = None,
    context: str | None = None,
) -> Submission:
    """Create the study, or apply more seeds, steps or values to the one of that name. Repeating it changes nothing.

    `settings` and `redo` are those of `seedpod.run`.
    `code` is a folder that becomes the pods' working directory, without what git ignores, except for `include`.
    `requirements` are for pip: names, or files that end in `.txt`. A dry run checks and packs, and needs no cluster.
    A dataset in `demonstrations.data` is sent too, unless it lies in one of `pods.volumes`.
    """
    resource, datasets = pin_datasets(with_redo(load_for_cluster(study, name, out, settings), run_names(redo)))
    memory_warnings = _check_memory_if_new(resource, dry_run, namespace, context)
    for warning in study_warnings(resource.spec) + memory_warnings:
        _log.warning("%s", warning)
    try:
        check_new_study(resource.spec)
    except InputError as error:  # only the operator can tell whether the output holds this study already
        _log.warning("%s The operator will refuse this study, unless it has begun already.", error)
    upload = prepare_upload(code, include, requirements)
    namespace = namespace or resource.metadata.namespace
    action: Action = "checked"
    notes: list[str] = []
    if not dry_run:
        connection = connect(namespace, context)
        namespace = connection.namespace
        action, notes = _apply(connection, resource, upload, datasets)
    return Submission(
        name=resource.metadata.name,
        namespace=namespace,
        output=resource.spec.output or "",
        action=action,
        code=upload.code if upload else None,
        files=upload.selection if upload else None,
        notes=notes,
    )


def _check_memory_if_new(
    resource: StudyResource, dry_run: bool, namespace: str | None, context: str | None
) -> list[str]:
    """Refuse a study that its pods cannot hold. One that has begun may still be edited, with a warning."""
    try:
        return check_pod_memory(resource.spec)
    except InputError as error:
        if dry_run or not _has_begun(resource, namespace, context):
            raise
        return [str(error)]


def _has_begun(resource: StudyResource, namespace: str | None, context: str | None) -> bool:
    try:
        connection = connect(namespace or resource.metadata.namespace, context)
        existing = connection.api.get(STUDY, connection.namespace, resource.metadata.name)
    except SeedpodError:
        return False
    return bool(existing and existing.get("status", {}).get("storedEntries"))


def _apply(
    connection: Connection, resource: StudyResource, upload: CodeUpload | None, datasets: list[DatasetUpload]
) -> tuple[Action, list[str]]:
    """Create or update the Study. A conflict, as when the operator has just written its status, is tried again."""
    if not connection.api.serves(STUDY):
        raise InputError(NOT_INSTALLED)
    if upload or datasets:
        require_output_in_namespace(resource.spec.output or "", connection)
    tries_left = _CONFLICT_TRIES
    while True:
        existing = connection.api.get(STUDY, connection.namespace, resource.metadata.name)
        try:
            return _write_study(connection, resource, upload, datasets, existing)
        except ApiError as error:
            if error.status in (400, 404, 422):
                raise InputError(f"The cluster refused the study: {error}") from None
            tries_left -= 1
            if error.status != 409 or not tries_left:
                raise


def _write_study(
    connection: Connection,
    resource: StudyResource,
    upload: CodeUpload | None,
    datasets: list[DatasetUpload],
    existing: Object | None,
) -> tuple[Action, list[str]]:
    body = _request_body(resource, upload, existing, connection.namespace)
    changed, notes = check_changes(existing, body) if existing else (True, _describe_parent(resource.spec, connection))
    write = connection.api.replace if existing else connection.api.create
    if upload or datasets:
        if changed:
            write(body, dryRun="All")  # a refusal should come before a long upload
        output = open_output(resource.spec.output or "", connection, resource.spec.pods)
        if upload:
            upload.send(output)
        for dataset in datasets:
            dataset.send(output)
    if not changed:
        return "unchanged", []
    write(body, fieldValidation="Strict")  # an older CRD must not drop a setting in silence
    return "updated" if existing else "created", notes


def _describe_parent(spec: StudySpec, connection: Connection) -> list[str]:
    """Pods may reach a parent that this machine cannot, so nothing is refused here."""
    if not (spec.train.init_from and is_remote(spec.train.init_from.run)):
        return []
    try:
        return describe_study_parent(spec, lambda url: open_output(url, connection, spec.pods))
    except SeedpodError as error:
        _log.warning("%s", error)
        return []


def _request_body(
    resource: StudyResource, upload: CodeUpload | None, existing: Object | None, namespace: str
) -> Object:
    metadata: Object = {"name": resource.metadata.name, "namespace": namespace}
    spec = resource.spec.given()
    if existing:
        metadata |= existing["metadata"]
        spec = edited_spec(existing, resource.spec)
    for key, given in (("labels", resource.metadata.labels), ("annotations", resource.metadata.annotations)):
        if given:
            metadata[key] = metadata.get(key, {}) | given
    if upload:
        spec["code"] = upload.code.plain()
    return {"apiVersion": API_VERSION, "kind": "Study", "metadata": metadata, "spec": spec}
