"""`seedpod doctor`: whether a study would run here, and the fix for each thing that would stop it."""

import secrets
from collections.abc import Callable, Iterator

from seedpod.cluster.check import Check
from seedpod.cluster.connection import Connection, connect
from seedpod.cluster.installation import find_operator
from seedpod.cluster.outputs import check_output_url, open_output
from seedpod.cluster.permissions import missing_permissions
from seedpod.cluster.pvc.claims import check_claim
from seedpod.cluster.short_lived_pod import ShortLivedPod
from seedpod.cluster.study_loading import load_for_cluster
from seedpod_core import __version__
from seedpod_core.errors import SeedpodError
from seedpod_core.spec.files import StudySource
from seedpod_core.spec.pods import PodsSpec
from seedpod_core.store.schemes import is_namespaced, scheme_of, url_in_pod
from seedpod_operator.client import BACKENDS, BUILT_IN_BACKEND, RENDER, STUDY, preferred_backend

_INSTALL_ADVICE = "As an administrator, install the Helm chart, or run `make deploy REGISTRY=...` (docs/install.md)."
# This runs in the trainer's image, which may be of any release, so it imports only names that all of them have.
_PROBE_PROGRAM = """
import sys
from seedpod_core import __version__
from seedpod_core.errors import SeedpodError
from seedpod_core.store import open_place

try:
    store = open_place(sys.argv[1])
    name = sys.argv[2]
    store.create(name, b"probe")
    store.write(name, b"probe")
    store.read(name)
    store.names(name)
    store.delete(name)
    message, status = __version__, 0
except SeedpodError as error:
    message, status = str(error), 1
open("/dev/termination-log", "w").write(message)
sys.exit(status)
"""


def doctor(
    study: StudySource | None = None,
    *,
    out: str | None = None,
    on_check: Callable[[Check], None] | None = None,
    namespace: str | None = None,
    context: str | None = None,
) -> list[Check]:
    """Check the cluster and, given a study or `out`, its output: from here, and from a pod like the study's."""
    pods = PodsSpec()
    if study is not None:
        resource = load_for_cluster(study, out=out)
        namespace = namespace or resource.metadata.namespace
        out = resource.spec.output
        pods = resource.spec.pods
    elif out:
        check_output_url(out)
    checks = []
    for check in _run_checks(namespace, context, out, pods):
        checks.append(check)
        if on_check:
            on_check(check)
    return checks


def _run_checks(namespace: str | None, context: str | None, output: str | None, pods: PodsSpec) -> Iterator[Check]:
    try:
        connection = connect(namespace, context)
        connection.api.request("GET", "/api")  # unlike /version, this needs valid credentials
        version = connection.api.request("GET", "/version")["gitVersion"]
    except SeedpodError as error:
        fix = "Make `kubectl version` work: check KUBECONFIG, --context, the network, and that you are logged in."
        yield Check(name="cluster", status="failed", detail=str(error), fix=fix)
        return
    where = f"Kubernetes {version} at {connection.server}, namespace {connection.namespace}"
    yield Check(name="cluster", status="ok", detail=where)
    yield _check_resources(connection)
    yield _check_operator(connection)
    yield _check_permissions(connection)
    if output is None:
        yield Check(name="output", status="warning", detail="Not checked.", fix="Give a study's file, or --out PLACE.")
        return
    if is_namespaced(output):
        claim_check = check_claim(connection, output)
        yield claim_check
        if claim_check.status == "failed":
            return
    yield _check_output_from_pod(connection, output, pods)
    yield _check_output_from_here(connection, output, pods)


def _check_resources(connection: Connection) -> Check:
    missing = [kind.name for kind in (STUDY, RENDER) if not connection.api.serves(kind)]
    if missing:
        return Check(
            name="resources", status="failed", detail=f"No CRD for {' or '.join(missing)}.", fix=_INSTALL_ADVICE
        )
    findings = ["Study and Render are installed"]
    default = preferred_backend(connection.api.serves)
    for backend in BACKENDS.values():
        if backend.is_built_in:
            continue
        if connection.api.serves(backend.kind):
            findings.append(f"and so is {backend.kind.name}")
        elif backend.preference > default.preference:
            findings.append(f"{backend.kind.name} is not, so runs are {default.kind.name}s")
    return Check(name="resources", status="ok", detail="; ".join(findings) + ".")


def _check_operator(connection: Connection) -> Check:
    try:
        operator = find_operator(connection)
    except SeedpodError as error:
        return Check(name="operator", status="failed", detail=str(error), fix="Correct the operator's Deployment.")
    if operator is None:
        detail = f"No operator that serves the namespace {connection.namespace} is visible."
        return Check(name="operator", status="failed", detail=detail, fix=f"Check --namespace. {_INSTALL_ADVICE}")
    name = f"{operator.namespace}/{operator.name}"
    if not operator.is_ready:
        fix = f"See `kubectl describe pods -n {operator.namespace}`. Its image, {operator.image}, must be pullable."
        return Check(name="operator", status="failed", detail=f"{name} has no ready pod.", fix=fix)
    backend = BACKENDS.get(operator.settings.backend)  # None where the operator chooses for itself
    if backend and not backend.is_built_in and not connection.api.serves(backend.kind):
        fix = f"Install {backend.controller}, or set SEEDPOD_BACKEND={BUILT_IN_BACKEND.name} on the operator."
        return Check(name="operator", status="failed", detail=f"{name} is set to create {backend.kind.name}s.", fix=fix)
    detail = f"{name} is ready; it trains with {operator.settings.trainer_image}"
    return Check(name="operator", status="ok", detail=detail)


def _check_permissions(connection: Connection) -> Check:
    missing = missing_permissions(connection)
    if not missing:
        return Check(name="permissions", status="ok", detail="You may do all that the client does.")
    refused = "; ".join(f"{', '.join(rule.verbs)} {rule.resource} (for {rule.purpose})" for rule in missing)
    return Check(
        name="permissions",
        status="failed" if any(rule.is_essential for rule in missing) else "warning",
        detail=f"You may not {refused}.",
        fix=f"Have the role seedpod-user bound to you in {connection.namespace} (docs/cluster.md, Permissions).",
    )


def _probe_file_name() -> str:
    return f"doctor-{secrets.token_hex(4)}"


def _check_output_from_pod(connection: Connection, output: str, pods: PodsSpec) -> Check:
    name = "output from a pod"
    pod = None
    try:
        command = ["python", "-c", _PROBE_PROGRAM, url_in_pod(output), _probe_file_name()]
        pod = ShortLivedPod.start(connection, "doctor", pods, command, output, use_trainer_image=True)
        termination = pod.wait_for_exit()
    except SeedpodError as error:
        return Check(name=name, status="failed", detail=str(error), fix="Correct the study's `pods`, or what it names.")
    finally:
        if pod:
            pod.delete()
    # The probe's message is its error, or else the version of seedpod in the image.
    message = str(termination.get("message") or termination.get("reason")).strip()[-600:]
    if termination["exitCode"]:
        scheme = scheme_of(output)
        fix = scheme.access_advice if scheme else None
        return Check(name=name, status="failed", detail=message.replace(url_in_pod(output), output), fix=fix)
    if message != __version__:
        detail = f"The image has seedpod {message}, and this is {__version__}."
        return Check(name=name, status="warning", detail=detail, fix="Use the same version in both.")
    return Check(name=name, status="ok", detail=f"The trainer's image starts, and can write to {output}.")


def _check_output_from_here(connection: Connection, output: str, pods: PodsSpec) -> Check:
    name = "output from here"
    probe = _probe_file_name()
    try:
        store = open_output(output, connection, pods)
        store.create(probe, b"probe")
        store.read(probe)
        store.delete(probe)
    except SeedpodError as error:
        fix = "Studies run without this, but --code, report, eval and the logs of ended runs need it."
        return Check(name=name, status="warning", detail=str(error), fix=fix)
    return Check(name=name, status="ok", detail=f"{output} can be written and read.")
