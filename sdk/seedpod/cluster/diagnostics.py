"""`seedpod doctor`: whether a study would run here, and the fix for each thing that would stop it."""

import secrets
from collections.abc import Callable, Iterator
from typing import Literal

from seedpod.cluster.connection import Connection, connect
from seedpod.cluster.installation import find_operator
from seedpod.cluster.permissions import lacking
from seedpod.cluster.pvc.store import open_output, require_claim
from seedpod.cluster.short_lived_pod import Errand
from seedpod.cluster.submission import check_output, for_cluster
from seedpod_core import __version__
from seedpod_core.errors import SeedpodError
from seedpod_core.spec.base import Model
from seedpod_core.spec.files import StudySource
from seedpod_core.spec.pods import PodsSpec
from seedpod_operator.client import RENDER, STUDY, TFJOB, claim_of, in_pod

_INSTALL = "As an administrator, run `make deploy REGISTRY=...` (docs/install.md)."
_PROBE = """
import sys
from seedpod_core import __version__
from seedpod_core.errors import SeedpodError
from seedpod_core.store import open_place

try:
    place, name = open_place(sys.argv[1]), sys.argv[2]
    place.write(name, b"probe")
    place.read(name), place.names(name), place.delete(name)
    said, status = __version__, 0
except SeedpodError as error:
    said, status = str(error), 1
open("/dev/termination-log", "w").write(said)
sys.exit(status)
"""


class Check(Model):
    """One finding. A warning limits what can be done; a failure stops studies from running."""

    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str | None = None


def doctor(
    study: StudySource | None = None,
    *,
    out: str | None = None,
    on_check: Callable[[Check], None] | None = None,
    namespace: str | None = None,
    context: str | None = None,
) -> list[Check]:
    """Check the cluster and, given a study or a place, its output: from here, and from a pod like the study's."""
    resource = None if study is None else for_cluster(study, out=out)
    if resource:
        namespace, out = namespace or resource.metadata.namespace, resource.spec.output
    elif out:
        check_output(out)
    checks = []
    for check in _checks(namespace, context, out, resource.spec.pods if resource else PodsSpec()):
        checks.append(check)
        if on_check:
            on_check(check)
    return checks


def _checks(namespace: str | None, context: str | None, output: str | None, pods: PodsSpec) -> Iterator[Check]:
    try:
        connection = connect(namespace, context)
        connection.api.request("GET", "/api")  # unlike /version, this needs valid credentials
        version = connection.api.request("GET", "/version")["gitVersion"]
    except SeedpodError as error:
        fix = "Make `kubectl version` work: check KUBECONFIG, --context, the network, and that you are logged in."
        yield Check(name="cluster", status="failed", detail=str(error), fix=fix)
        return
    where = f"Kubernetes {version} at {connection.api.client.configuration.host}, namespace {connection.namespace}"
    yield Check(name="cluster", status="ok", detail=where)
    yield _resources(connection)
    yield _operator(connection)
    yield _permissions(connection)
    if output is None:
        yield Check(name="output", status="warning", detail="Not checked.", fix="Give a study's file, or --out PLACE.")
        return
    if claim := claim_of(output):
        yield (found := _claim(connection, claim))
        if found.status == "failed":
            return
    yield _from_a_pod(connection, output, pods)
    yield _from_here(connection, output, pods)


def _resources(connection: Connection) -> Check:
    if missing := [kind.name for kind in (STUDY, RENDER) if not connection.api.serves(kind)]:
        return Check(name="resources", status="failed", detail=f"No CRD for {' or '.join(missing)}.", fix=_INSTALL)
    tfjob = "and so is TFJob" if connection.api.serves(TFJOB) else "TFJob is not, so runs are Jobs"
    return Check(name="resources", status="ok", detail=f"Study and Render are installed; {tfjob}.")


def _operator(connection: Connection) -> Check:
    try:
        operator = find_operator(connection)
    except SeedpodError as error:
        return Check(name="operator", status="failed", detail=str(error), fix="Correct the operator's Deployment.")
    if operator is None:
        detail = f"No operator that serves the namespace {connection.namespace} is visible."
        return Check(name="operator", status="failed", detail=detail, fix=f"Check --namespace. {_INSTALL}")
    name = f"{operator.namespace}/{operator.name}"
    if not operator.is_ready:
        fix = f"See `kubectl describe pods -n {operator.namespace}`. Its image, {operator.image}, must be pullable."
        return Check(name="operator", status="failed", detail=f"{name} has no ready pod.", fix=fix)
    if operator.settings.backend == "tfjob" and not connection.api.serves(TFJOB):
        fix = "Install Kubeflow's training operator, or set SEEDPOD_BACKEND=job on the operator."
        return Check(name="operator", status="failed", detail=f"{name} is set to create TFJobs.", fix=fix)
    return Check(
        name="operator", status="ok", detail=f"{name} is ready; it trains with {operator.settings.trainer_image}"
    )


def _permissions(connection: Connection) -> Check:
    if not (needs := lacking(connection)):
        return Check(name="permissions", status="ok", detail="You may do all that the client does.")
    refused = "; ".join(f"{need.verbs.replace(' ', ', ')} {need.resource} (for {need.purpose})" for need in needs)
    return Check(
        name="permissions",
        status="failed" if any(need.is_essential for need in needs) else "warning",
        detail=f"You may not {refused}.",
        fix=f"Have the role seedpod-user bound to you in {connection.namespace} (docs/cluster.md, Permissions).",
    )


def _claim(connection: Connection, name: str) -> Check:
    try:
        modes = require_claim(connection, name)["spec"].get("accessModes", [])
    except SeedpodError as error:
        return Check(name="claim", status="failed", detail=str(error), fix="Create the claim, or correct `output`.")
    if "ReadWriteMany" in modes:
        return Check(name="claim", status="ok", detail=f"{name} is ReadWriteMany.")
    fix = "On more than one node, use a ReadWriteMany claim, or keep the pods on one node with pods.nodeSelector."
    return Check(name="claim", status="warning", detail=f"{name} is {', '.join(modes)}.", fix=fix)


def _probe_name() -> str:
    return f"doctor-{secrets.token_hex(4)}"


def _from_a_pod(connection: Connection, output: str, pods: PodsSpec) -> Check:
    name, errand = "output from a pod", None
    try:
        command = ["python", "-c", _PROBE, in_pod(output), _probe_name()]
        errand = Errand.start(connection, "doctor", pods, command, output, as_trainer=True)
        ended = errand.result()
    except SeedpodError as error:
        return Check(name=name, status="failed", detail=str(error), fix="Correct the study's `pods`, or what it names.")
    finally:
        if errand:
            errand.delete()
    said = str(ended.get("message") or ended.get("reason")).strip()[-600:]
    if ended["exitCode"]:
        fix = "Give the pods access with pods.serviceAccountName (Workload Identity) or pods.credentialsSecret."
        fix = "Set pods.runAsUser to the owner of the volume's files." if claim_of(output) else fix
        return Check(name=name, status="failed", detail=said.replace(in_pod(output), output), fix=fix)
    if said != __version__:
        detail = f"The image has seedpod {said}, and this is {__version__}."
        return Check(name=name, status="warning", detail=detail, fix="Use the same version in both.")
    return Check(name=name, status="ok", detail=f"The trainer's image starts, and can write to {output}.")


def _from_here(connection: Connection, output: str, pods: PodsSpec) -> Check:
    name, probe = "output from here", _probe_name()
    try:
        place = open_output(output, connection, pods)
        place.write(probe, b"probe")
        place.read(probe)
        place.delete(probe)
    except SeedpodError as error:
        fix = "Studies run without this, but --code, report, eval and the logs of ended runs need it."
        return Check(name=name, status="warning", detail=str(error), fix=fix)
    return Check(name=name, status="ok", detail=f"{output} can be written and read.")
