"""Handing a study to the operator."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from seedpod.cluster import code_upload as shipping
from seedpod.cluster.connection import NOT_INSTALLED, Connection, connect
from seedpod.cluster.pvc.store import claim_url, open_output, require_claim
from seedpod_core.code import Selection
from seedpod_core.errors import InputError
from seedpod_core.orders import Code
from seedpod_core.planner import LedgerState, advance, check_edit, check_study, study_warnings
from seedpod_core.spec.files import StudySource, load_study
from seedpod_core.spec.pods import is_remote
from seedpod_core.spec.study import API_VERSION, StudyResource, StudySpec
from seedpod_core.store import open_store
from seedpod_operator.client import STUDY, ApiError, Condition, Object, claim_of, condition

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


def _loaded(study: StudySource, name: str | None, out: str | None, check: Callable[[StudySpec], None]) -> StudyResource:
    def changed(resource: StudyResource) -> StudyResource:
        given = resource.given()
        given["metadata"] |= {"name": name} if name else {}
        given["spec"] |= {"output": out} if out else {}
        resource = StudyResource.parse(given)
        check(resource.spec)
        return resource

    if isinstance(study, Mapping):
        study = StudyResource.parse(study)
    return changed(study if isinstance(study, StudyResource) else load_study(study, changed))


def for_cluster(study: StudySource, name: str | None = None, out: str | None = None) -> StudyResource:
    """The study with another name or output, checked as far as can be without a cluster."""

    from seedpod_operator.client import check_size  # brings in Jinja

    def check(spec: StudySpec) -> None:
        check_output(spec.output)
        check_study(spec)
        check_size(spec)

    return _loaded(study, name, out, check)


def check_output(output: str | None) -> None:
    if not output or not is_remote(output):
        found = f"pods cannot keep results in {output!r}" if output else "the study has none"
        raise InputError(f"output: {found}. Write gs://BUCKET/PREFIX or pvc://CLAIM/PATH there, or give it as --out.")
    if claim_of(output) is None:
        open_store(output)
    else:
        claim_url(output)


def manifests(
    study: StudySource,
    backend: str | None = None,
    *,
    image: str | None = None,
    out: str | None = None,
) -> list[dict[str, Any]]:
    """The workloads that the operator would create for the study's first runs. It needs no cluster.

    `backend` defaults to the study's `pods.backend`, then to `tfjob`.
    """
    from seedpod_operator.client import preview_manifests

    return preview_manifests(_loaded(study, None, out, check_study), backend, image)


def submit(
    study: StudySource,
    *,
    name: str | None = None,
    out: str | None = None,
    code: str | os.PathLike[str] | None = None,
    include: Sequence[str] = (),
    requirements: shipping.Requirements = (),
    dry_run: bool = False,
    namespace: str | None = None,
    context: str | None = None,
) -> Submission:
    """Create the study, or apply more seeds, steps and the like to the one of that name. Repeating it changes nothing.

    `code` is a folder that becomes the pods' working directory, without what git ignores, except for `include`.
    `requirements` are for pip: names, or files that end in `.txt`. A dry run checks and packs, and needs no cluster.
    """
    resource = for_cluster(study, name, out)
    for warning in study_warnings(resource.spec):
        _log.warning("%s", warning)
    shipment = shipping.prepare(code, include, requirements)
    namespace = namespace or resource.metadata.namespace
    action: Action = "checked"
    if not dry_run:
        connection = connect(namespace, context)
        namespace, action = connection.namespace, _apply(connection, resource, shipment)
    shipped = (shipment.code, shipment.selection) if shipment else ()
    return Submission(resource.metadata.name, namespace, resource.spec.output or "", action, *shipped)


def _apply(connection: Connection, resource: StudyResource, shipment: shipping.Shipment | None) -> Action:
    output = resource.spec.output or ""
    if not connection.api.serves(STUDY):
        raise InputError(NOT_INSTALLED)
    if shipment and (claim := claim_of(output)):
        require_claim(connection, claim)
    tries_left = _CONFLICT_TRIES
    while True:
        existing = connection.api.get(STUDY, connection.namespace, resource.metadata.name)
        body = _body(resource, shipment, existing, connection.namespace)
        changed = existing is None or _is_edit(existing, body)
        write = connection.api.replace if existing else connection.api.create
        try:
            if changed and shipment:
                write(body, dryRun="All")  # a refusal should come before a long upload
            if shipment:
                shipment.send(open_output(output, connection, resource.spec.pods))
            if not changed:
                return "unchanged"
            write(body, fieldValidation="Strict")  # an older CRD must not drop a setting in silence
            return "updated" if existing else "created"
        except ApiError as error:
            if error.status in (400, 404, 422):
                raise InputError(f"The cluster refused the study: {error}") from None
            tries_left -= 1
            if error.status != 409 or not tries_left:  # 409: the operator wrote the status meanwhile
                raise


def _body(
    resource: StudyResource, shipment: shipping.Shipment | None, existing: Object | None, namespace: str
) -> Object:
    """What other commands have set, and the file does not mention, stays: the code, a suspension, labels."""
    spec = resource.spec.given() | ({"code": shipment.code.plain()} if shipment else {})
    metadata: Object = {"name": resource.metadata.name, "namespace": namespace}
    metadata |= existing["metadata"] if existing else {}
    for key, given in (("labels", resource.metadata.labels), ("annotations", resource.metadata.annotations)):
        if given:
            metadata[key] = metadata.get(key, {}) | given
    kept = {key: existing["spec"][key] for key in ("code", "suspend") if existing and key in existing["spec"]}
    return {"apiVersion": API_VERSION, "kind": "Study", "metadata": metadata, "spec": kept | spec}


def _is_edit(existing: Object, body: Object) -> bool:
    """Whether anything changes. A change that would mix results is refused here, so a running study never sees it."""
    new, state = StudySpec.parse(body["spec"]), LedgerState()
    if condition(
        existing, Condition.ACCEPTED, "False"
    ):  # what it says now is not what it runs: the operator must judge
        return body["spec"] != existing["spec"]
    try:
        old = StudySpec.parse(existing["spec"])
        advance(old.model_copy(update={"suspend": True}), state)
    except InputError:
        return True  # it never ran, so any correction is welcome
    try:
        if new.output != old.output:
            raise InputError(f"Its output is {old.output}, and cannot be changed.")
        check_edit(state, new)
    except InputError as error:
        name = body["metadata"]["name"]
        raise InputError(f"The study {name} exists. {error} --name and --out start one from the same file.") from None
    return new != old or new.train.given() != old.train.given() or body["metadata"] != existing["metadata"]
