"""The PersistentVolumeClaim that a `pvc://CLAIM/PATH` URL names."""

import re

from seedpod.cluster.check import Check
from seedpod.cluster.connection import Connection
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.spec.pods import NAME_PATTERN
from seedpod_core.store.base import is_safe_name
from seedpod_core.store.schemes.pvc import claim_of, malformed_claim_url
from seedpod_operator.client import Kind, Object

_CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")


def normalize_claim_url(url: str) -> str:
    """`url` without spare slashes, or an InputError."""
    parts = [part for part in url.removeprefix("pvc://").split("/") if part]
    path = "/".join(parts)
    if not parts or not re.fullmatch(NAME_PATTERN, parts[0]) or not is_safe_name(path):
        raise malformed_claim_url(url)
    return f"pvc://{path}"


def require_claim(connection: Connection, url: str) -> Object:
    """The claim that `url` names, or an InputError if the namespace has none of that name."""
    name = claim_of(url) or ""
    claim = connection.api.get(_CLAIM, connection.namespace, name)
    if claim is None:
        raise InputError(
            f"There is no claim {name!r} in the namespace {connection.namespace}. "
            "Create the PersistentVolumeClaim there, or set SEEDPOD_NAMESPACE to the namespace that has it."
        )
    return claim


def check_claim(connection: Connection, url: str) -> Check:
    """The doctor's check that the claim exists, and that pods on several nodes can write to it."""
    try:
        claim = require_claim(connection, url)
    except SeedpodError as error:
        return Check(name="claim", status="failed", detail=str(error), fix="Create the claim, or correct `output`.")
    name = claim["metadata"]["name"]
    modes = claim["spec"].get("accessModes", [])
    if "ReadWriteMany" in modes:
        return Check(name="claim", status="ok", detail=f"{name} is ReadWriteMany.")
    fix = "On more than one node, use a ReadWriteMany claim, or keep the pods on one node with pods.nodeSelector."
    return Check(name="claim", status="warning", detail=f"{name} is {', '.join(modes)}.", fix=fix)
