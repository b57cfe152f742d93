"""Cutting an object down to the fields that the operator reads. The rest would cost memory, and wake it for nothing."""

from seedpod_operator.backends.registry import BACKENDS, BACKENDS_BY_KIND
from seedpod_operator.kube.kinds import POD, STUDY
from seedpod_operator.kube.objects import Object

_METADATA = ("name", "namespace", "uid", "generation", "labels", "creationTimestamp", "deletionTimestamp")
_POD_STATUS = ("phase", "reason", "message", "conditions", "containerStatuses", "initContainerStatuses")
_WORKLOAD_STATUS = ("conditions", "startTime")
_BACKEND_ANNOTATIONS = {key for backend in BACKENDS.values() for key in backend.pod_annotations}


def _pick(mapping: Object, keys: tuple[str, ...]) -> Object:
    return {key: mapping[key] for key in keys if key in mapping}


def _trimmed_metadata(metadata: Object) -> Object:
    kept = _pick(metadata, _METADATA)
    kept["ownerReferences"] = [_pick(owner, ("uid",)) for owner in metadata.get("ownerReferences", [])]
    kept["annotations"] = {
        key: value
        for key, value in metadata.get("annotations", {}).items()
        if key.startswith("seedpod.dev/") or key in _BACKEND_ANNOTATIONS
    }
    return kept


def trimmed(item: Object) -> Object:
    """The object as the operator's cache holds it. Code that reads another field must add that field here."""
    kind = item["kind"]
    kept = {"kind": kind, "metadata": _trimmed_metadata(item["metadata"])}
    if kind == POD.name:
        kept["status"] = _pick(item.get("status", {}), _POD_STATUS)
    elif kind in BACKENDS_BY_KIND:
        kept["spec"] = _pick(item.get("spec", {}), BACKENDS_BY_KIND[kind].spec_fields)
        kept["status"] = _pick(item.get("status", {}), _WORKLOAD_STATUS)
    elif kind == STUDY.name:
        kept["spec"] = _pick(item.get("spec", {}), ("output",))
    return kept
