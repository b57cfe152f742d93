"""The workloads that a study would start with, rendered with no cluster."""

import logging
import os

from seedpod_core.errors import InputError
from seedpod_core.planner import LedgerState, advance
from seedpod_core.spec.search import MAX_RUNS
from seedpod_core.spec.study import StudyResource
from seedpod_operator.backends.registry import BACKENDS
from seedpod_operator.builders.settings import Settings
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.api import Object
from seedpod_operator.reconcilers.study_children import cluster_output, owed_children
from seedpod_operator.workloads.child_builder import Blueprint


def manifests(resource: StudyResource, backend: str | None = None, image: str | None = None) -> list[Object]:
    """The first segment of every run that needs no result to be planned, with its network, and TensorBoard.

    The operator's own `SEEDPOD_` variables apply, so an administrator can try out templates.
    """
    spec = resource.spec.model_copy(update={"parallelism": MAX_RUNS, "suspend": False})
    backend = backend or spec.pods.backend or "tfjob"
    if backend not in BACKENDS:
        raise InputError(f"backend: {backend!r} is not one of {', '.join(BACKENDS)}.")
    try:
        output = cluster_output(spec)
    except InputError as error:
        if not spec.output:
            raise
        logging.getLogger("seedpod").warning("The operator would refuse this study. %s", error)
        output = spec.output
    settings = Settings.from_environment({**os.environ, **({"SEEDPOD_TRAINER_IMAGE": image} if image else {})})
    metadata = {"name": resource.metadata.name, "namespace": resource.metadata.namespace}
    owner = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}
    blueprint = Blueprint(owner, spec.pods, settings, Templates(settings.templates), backend)
    state = LedgerState()
    advance(spec, state)
    return [wanted.build() for wanted in owed_children(blueprint, state, spec, output)]
