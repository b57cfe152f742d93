"""What a study must satisfy on a cluster, beyond what it must on one machine."""

import json
from collections.abc import Iterable

from seedpod_core.errors import InputError
from seedpod_core.planner.train_blocks import recorded_spec
from seedpod_core.spec.study import StudySpec
from seedpod_core.store.schemes import is_namespaced, is_remote, remote_url_forms, url_in_pod
from seedpod_operator.kube.objects import Object

_LONGEST_ARGUMENT = 128 * 1024


def cluster_output(spec: StudySpec) -> str:
    """The study's output. It is an InputError if pods cannot reach that, or it would not outlive them."""
    if not spec.output or not is_remote(spec.output):
        raise InputError(f"output: a study on a cluster needs {remote_url_forms()}.")
    url_in_pod(spec.output)  # refuses a malformed URL
    return spec.output


def check_size(spec: StudySpec) -> None:
    """The study reaches its first pod as one argument of a command, and Linux starts no program with a longer one."""
    size = len(json.dumps(recorded_spec(spec)))
    if size >= _LONGEST_ARGUMENT:
        raise InputError(
            f"The study's settings take {size:,} bytes, and a pod can be given at most {_LONGEST_ARGUMENT:,}. "
            "Move large values out of `args` into a file, and ship that with --code."
        )


def output_conflict(study: Object, all_studies: Iterable[Object]) -> str | None:
    """A message, if an older Study of the same name in another namespace has the same output.

    An output records only the name of the study that claimed it, so the ledger job would let both in.
    """
    output = _output_of(study)
    if is_namespaced(output):
        return None
    metadata = study["metadata"]
    for other in all_studies:
        same_name = other["metadata"]["name"] == metadata["name"]
        if not same_name or other["metadata"]["namespace"] == metadata["namespace"]:
            continue
        if _output_of(other) == output and _creation_order(other) < _creation_order(study):
            return f"output: {output} belongs to a Study in another namespace. Choose another output."
    return None


def _output_of(study: Object) -> str:
    return study["spec"].get("output", "").rstrip("/")


def _creation_order(study: Object) -> tuple[str, str]:
    """Timestamps are whole seconds, so the uid breaks ties."""
    return study["metadata"]["creationTimestamp"], study["metadata"]["uid"]
