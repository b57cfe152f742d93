"""Every backend, and the choice between them. The spec's list of choices says which modules there are."""

from collections.abc import Callable
from importlib import import_module
from typing import get_args

from seedpod_core.spec.backend_names import BackendName
from seedpod_operator.backends import job
from seedpod_operator.backends.base import Backend
from seedpod_operator.kube.kinds import Kind
from seedpod_operator.kube.objects import Object

BACKENDS: dict[str, Backend] = {
    name: import_module(f"seedpod_operator.backends.{name}").BACKEND for name in get_args(BackendName)
}
BACKENDS_BY_KIND = {backend.kind.name: backend for backend in BACKENDS.values()}

BUILT_IN_BACKEND: Backend = job.BACKEND
"""It works on any cluster, so it runs all that is not training: renders and the ledger job."""


def preferred_backend(is_served: Callable[[Kind], bool]) -> Backend:
    """The backend that `auto` means, on a cluster that serves those kinds."""
    usable = [backend for backend in BACKENDS.values() if backend.is_built_in or is_served(backend.kind)]
    return max(usable, key=lambda backend: backend.preference)


def is_chief(pod: Object) -> bool:
    """Whether this pod's log has the run's progress, and its termination message the outcome."""
    return not any(backend.is_worker(pod) for backend in BACKENDS.values())
