"""The children that a study would start with, built with no cluster: `seedpod manifests`."""

import logging
import os

from seedpod_core.errors import InputError
from seedpod_core.planner import LedgerState, advance
from seedpod_core.spec.backend_names import DEFAULT_BACKEND
from seedpod_core.spec.search import MAX_RUNS
from seedpod_core.spec.study import StudyResource, StudySpec
from seedpod_operator.backends.registry import BACKENDS
from seedpod_operator.builders.owner import Owner
from seedpod_operator.builders.settings import Settings
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.objects import Object
from seedpod_operator.reconcilers.checks import cluster_output
from seedpod_operator.reconcilers.study_children import desired_children, purpose_of
from seedpod_operator.workloads.child_builder import ChildBuilder


def manifests(resource: StudyResource, backend: str | None = None, image: str | None = None) -> list[Object]:
    """The first segment of every run that needs no result to be planned, with its network, and TensorBoard.

    The operator's own `SEEDPOD_` variables apply, so an administrator can try out templates.
    """
    spec = resource.spec.model_copy(update={"parallelism": MAX_RUNS, "suspend": False})
    backend = backend or spec.pods.backend or DEFAULT_BACKEND
    if backend not in BACKENDS:
        raise InputError(f"backend: {backend!r} is not one of {', '.join(BACKENDS)}.")
    output = _output_with_warning(spec)

    environment = dict(os.environ)
    if image:
        environment["SEEDPOD_TRAINER_IMAGE"] = image
    settings = Settings.from_environment(environment)
    metadata = {"name": resource.metadata.name, "namespace": resource.metadata.namespace}
    owner = Owner({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata})
    builder = ChildBuilder(owner, spec.pods, settings, Templates(settings.templates), BACKENDS[backend])

    state = LedgerState()
    advance(spec, state, runs_per_job=spec.pods.runs_per_pod)
    children = desired_children(
        builder, state, spec, output, lambda segment: builder.training_workload_name(purpose_of(segment))
    )
    return [child.build() for child in children]


def _output_with_warning(spec: StudySpec) -> str:
    """An output that the operator would refuse is only a warning here, so that a local study can be previewed."""
    try:
        return cluster_output(spec)
    except InputError as error:
        if not spec.output:
            raise
        logging.getLogger("seedpod").warning("The operator would refuse this study. %s", error)
        return spec.output
