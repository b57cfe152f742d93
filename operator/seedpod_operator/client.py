"""All that the SDK uses of the operator. It imports nothing else from this package."""

from seedpod_core.spec.study import StudyResource, StudySpec
from seedpod_operator.backends.registry import BACKENDS, BUILT_IN_BACKEND, is_chief, preferred_backend
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Condition, Reason, label_value
from seedpod_operator.builders.pods import DEFAULT_USER, claim_of, in_pod, light, pod_spec
from seedpod_operator.builders.settings import Settings
from seedpod_operator.kube.api import DEPLOYMENT, JOB, POD, RENDER, STUDY, TFJOB, Api, ApiError, Kind, Object
from seedpod_operator.status.events import all_about
from seedpod_operator.status.models import RunCounts
from seedpod_operator.workloads.diagnosis import diagnose_pod
from seedpod_operator.workloads.workload import condition, container_state, has_started, seconds_of

small_pod_settings = light
events_about = all_about
parse_timestamp = seconds_of

__all__ = [
    "BACKENDS",
    "BUILT_IN_BACKEND",
    "DEFAULT_USER",
    "DEPLOYMENT",
    "JOB",
    "POD",
    "RENDER",
    "STUDY",
    "TFJOB",
    "Api",
    "ApiError",
    "Condition",
    "Kind",
    "Object",
    "Reason",
    "RunCounts",
    "Settings",
    "all_about",
    "check_size",
    "claim_of",
    "condition",
    "container_state",
    "diagnose_pod",
    "events_about",
    "has_started",
    "in_pod",
    "is_chief",
    "label_value",
    "light",
    "names",
    "parse_timestamp",
    "pod_spec",
    "preferred_backend",
    "preview_manifests",
    "seconds_of",
    "small_pod_settings",
]


def check_size(spec: StudySpec) -> None:
    """Refuse a study that is too large for the API server."""
    from seedpod_operator.reconcilers import study_children as owed  # brings in the planner

    owed.check_size(spec)


def preview_manifests(resource: StudyResource, backend: str | None = None, image: str | None = None) -> list[Object]:
    """The workloads that a study would start with, rendered with no cluster."""
    from seedpod_operator.reconcilers import preview  # brings in the planner

    return preview.manifests(resource, backend, image)
