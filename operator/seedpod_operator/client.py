"""All that the SDK uses of the operator. The SDK imports no other module of this package."""

from seedpod_core.spec.study import StudyResource, StudySpec
from seedpod_operator.backends.registry import BACKENDS, BUILT_IN_BACKEND, is_chief, preferred_backend
from seedpod_operator.builders import names
from seedpod_operator.builders.pods import DEFAULT_USER, pod_spec, small_pod_settings
from seedpod_operator.builders.settings import Settings
from seedpod_operator.kube.api import Api, ApiError
from seedpod_operator.kube.events import events_about
from seedpod_operator.kube.kinds import DEPLOYMENT, POD, RENDER, STUDY, Kind
from seedpod_operator.kube.objects import Object, condition, parse_timestamp
from seedpod_operator.status.models import Condition, RunCounts
from seedpod_operator.workloads.diagnosis import diagnose_pod
from seedpod_operator.workloads.packs import is_pack, runs_of
from seedpod_operator.workloads.pod_state import container_state, has_started
from seedpod_operator.workloads.reasons import Reason

__all__ = [
    "BACKENDS",
    "BUILT_IN_BACKEND",
    "DEFAULT_USER",
    "DEPLOYMENT",
    "POD",
    "RENDER",
    "STUDY",
    "Api",
    "ApiError",
    "Condition",
    "Kind",
    "Object",
    "Reason",
    "RunCounts",
    "Settings",
    "check_size",
    "condition",
    "container_state",
    "diagnose_pod",
    "events_about",
    "has_started",
    "is_chief",
    "is_pack",
    "names",
    "parse_timestamp",
    "pod_spec",
    "preferred_backend",
    "preview_manifests",
    "runs_of",
    "small_pod_settings",
]


def check_size(spec: StudySpec) -> None:
    """Refuse a study that is too large to be handed to a pod."""
    from seedpod_operator.reconcilers import checks  # brings in the planner, which most commands do not need

    checks.check_size(spec)


def preview_manifests(resource: StudyResource, backend: str | None = None, image: str | None = None) -> list[Object]:
    """The workloads that a study would start with, rendered with no cluster."""
    from seedpod_operator.reconcilers import preview  # brings in the planner, which most commands do not need

    return preview.manifests(resource, backend, image)
