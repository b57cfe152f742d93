"""A study on its way to a cluster: loaded, checked and previewed. None of this needs a cluster."""

from collections.abc import Callable, Mapping
from typing import Any

from seedpod.cluster.outputs import check_output_url
from seedpod_core.planner import check_study
from seedpod_core.spec.files import StudySource, load_changed_study
from seedpod_core.spec.study import StudyResource, StudySpec
from seedpod_operator.client import check_size, preview_manifests


def load_for_cluster(
    study: StudySource, name: str | None = None, out: str | None = None, settings: Mapping[str, Any] | None = None
) -> StudyResource:
    """The study, with any other name, output or settings, checked as far as it can be without a cluster."""
    return _load_with_overrides(study, name, out, settings, _check_for_cluster)


def manifests(
    study: StudySource,
    backend: str | None = None,
    *,
    image: str | None = None,
    out: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> list[dict[str, Any]]:
    """The workloads that the operator would create for the study's first runs. It needs no cluster.

    `backend` defaults to the study's `pods.backend`, then to the one that the operator prefers.
    """
    return preview_manifests(_load_with_overrides(study, None, out, settings, check_study), backend, image)


def _check_for_cluster(spec: StudySpec) -> None:
    check_output_url(spec.output)
    check_study(spec)
    check_size(spec)


def _load_with_overrides(
    study: StudySource,
    name: str | None,
    out: str | None,
    settings: Mapping[str, Any] | None,
    check: Callable[[StudySpec], None],
) -> StudyResource:
    def renamed(resource: StudyResource) -> StudyResource:
        document = resource.given()
        if name:
            document["metadata"]["name"] = name
        if out:
            document["spec"]["output"] = out
        return StudyResource.parse(document)

    return renamed(load_changed_study(study, settings, lambda resource: check(renamed(resource).spec)))
