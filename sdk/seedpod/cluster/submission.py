"""Handing a study to the operator."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from seedpod.cluster.code_upload import CodeUpload, Requirements, prepare_upload
from seedpod.cluster.connection import NOT_INSTALLED, Connection, connect
from seedpod.cluster.dataset_upload import DatasetUpload, pin_datasets
from seedpod.cluster.outputs import open_output, require_output_in_namespace
from seedpod.cluster.study_loading import load_for_cluster
from seedpod_core.code import Selection
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.orders import Code
from seedpod_core.planner import check_edit, check_new_study, check_pod_memory, initial_state, study_warnings
from seedpod_core.spec.files import StudySource
from seedpod_core.spec.study import API_VERSION, StudyResource, StudySpec
from seedpod_operator.client import STUDY, ApiError, Condition, Object, condition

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
    code: str | os.PathLike[str] | None = None,
    include: Sequence[str] = (),
    requirements: Requirements = (),
    dry_run: bool = False,
    namespace: str | None = None,
    context: str | None = None,
) -> Submission:
    """Create the study, or apply more seeds, steps and the like to the one of that name. Repeating it changes nothing.

    `code` is a folder that becomes the pods' working directory, without what git ignores, except for `include`.
    `requirements` are for pip: names, or files that end in `.txt`. A dry run checks and packs, and needs no cluster.
    A dataset in `demonstrations.data` is sent too, unless it lies in one of `pods.volumes`.
    """
    resource, datasets = pin_datasets(load_for_cluster(study, name, out))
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
    if not dry_run:
        connection = connect(namespace, context)
        namespace = connection.namespace
        action = _apply(connection, resource, upload, datasets)
    return Submission(
        name=resource.metadata.name,
        namespace=namespace,
        output=resource.spec.output or "",
        action=action,
        code=upload.code if upload else None,
        files=upload.selection if upload else None,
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
) -> Action:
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
) -> Action:
    body = _request_body(resource, upload, existing, connection.namespace)
    changed = existing is None or _check_changes(existing, body)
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
        return "unchanged"
    write(body, fieldValidation="Strict")  # an older CRD must not drop a setting in silence
    return "updated" if existing else "created"


def _request_body(
    resource: StudyResource, upload: CodeUpload | None, existing: Object | None, namespace: str
) -> Object:
    """What other commands have set, and the file does not mention, stays: the code, a suspension, labels."""
    metadata: Object = {"name": resource.metadata.name, "namespace": namespace}
    spec: Object = {}
    if existing:
        metadata |= existing["metadata"]
        spec = {key: existing["spec"][key] for key in ("code", "suspend") if key in existing["spec"]}
    for key, given in (("labels", resource.metadata.labels), ("annotations", resource.metadata.annotations)):
        if given:
            metadata[key] = metadata.get(key, {}) | given
    spec |= resource.spec.given()
    if upload:
        spec["code"] = upload.code.plain()
    return {"apiVersion": API_VERSION, "kind": "Study", "metadata": metadata, "spec": spec}


def _check_changes(existing: Object, body: Object) -> bool:
    """Whether anything changes. A change that would mix results is refused here, so a running study never sees it."""
    new = StudySpec.parse(body["spec"])
    if condition(existing, Condition.ACCEPTED, "False"):
        # The operator refused its present spec and may be running an earlier one, so only the operator can judge.
        return body["spec"] != existing["spec"]
    try:
        old = StudySpec.parse(existing["spec"])
        ledger = initial_state(old)
    except InputError:
        return True  # it never ran, so any correction is welcome
    try:
        if new.output != old.output:
            raise InputError(f"Its output is {old.output}, and cannot be changed.")
        check_edit(ledger, new)
    except InputError as error:
        name = body["metadata"]["name"]
        raise InputError(f"The study {name} exists. {error} --name and --out start one from the same file.") from None
    # Writing out a default changes `given` alone, and matters because it overrides the preset.
    spec_changed = new != old or new.train.given() != old.train.given()
    return spec_changed or body["metadata"] != existing["metadata"]
