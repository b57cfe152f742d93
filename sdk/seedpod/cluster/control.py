"""Looking at, pausing and removing a submitted study."""

from typing import Any

from seedpod.cluster.connection import Connection, connect
from seedpod.cluster.outputs import output_of
from seedpod_core.spec.study import StudyResource
from seedpod_core.store import Store
from seedpod_operator.client import BACKENDS, STUDY, ApiError, names


def get(name: str, *, namespace: str | None = None, context: str | None = None) -> StudyResource:
    """The study as it was submitted."""
    study = connect(namespace, context).study(name)
    metadata = {key: study["metadata"][key] for key in ("name", "namespace", "labels") if key in study["metadata"]}
    return StudyResource.parse({"metadata": metadata, "spec": study["spec"]})


def output(name: str, *, namespace: str | None = None, context: str | None = None) -> Store:
    """The study's output, for `seedpod.report` and the like."""
    connection = connect(namespace, context)
    return output_of(connection, connection.study(name))


def workloads(name: str, *, namespace: str | None = None, context: str | None = None) -> list[dict[str, Any]]:
    """The workloads, of any backend, that are training the study's runs now."""
    connection = connect(namespace, context)
    study = connection.study(name)
    labels = {names.OWNER: study["metadata"]["uid"], names.ROLE: names.Role.TRAIN}
    found = []
    for backend in BACKENDS.values():
        try:
            found += connection.api.list(backend.kind, connection.namespace, labels)
        except ApiError as error:
            # The cluster may lack a kind, and a Role from an earlier release may not cover it.
            is_in_use = backend.name == study.get("status", {}).get("backend")
            if is_in_use or error.status not in (403, 404):
                raise
    return found


def _set_suspended(connection: Connection, name: str, suspended: bool) -> None:
    if connection.study(name)["spec"].get("suspend", False) != suspended:
        connection.api.patch(STUDY, connection.namespace, name, {"spec": {"suspend": suspended}})


def suspend(name: str, *, namespace: str | None = None, context: str | None = None) -> None:
    """Have every run save a checkpoint and give up its pods."""
    _set_suspended(connect(namespace, context), name, True)


def resume(name: str, *, namespace: str | None = None, context: str | None = None) -> None:
    """Let a suspended study go on from its checkpoints."""
    _set_suspended(connect(namespace, context), name, False)


def delete(name: str, *, namespace: str | None = None, context: str | None = None) -> str:
    """Remove the study and its pods, and return its output, where the stored results stay."""
    connection = connect(namespace, context)
    study = connection.study(name)
    connection.api.delete(STUDY, connection.namespace, name)
    return study["spec"].get("output", "")
