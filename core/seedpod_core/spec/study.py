"""The Study resource."""

from typing import Literal

from pydantic import Field

from seedpod_core.orders import Code
from seedpod_core.spec.base import Model, Whole
from seedpod_core.spec.pods import PodsSpec, RetrySpec
from seedpod_core.spec.render import StudyRenderSpec
from seedpod_core.spec.search import SearchSpec
from seedpod_core.spec.train import Seed, TrainSpec

API_VERSION: Literal["seedpod.dev/v1alpha1"] = "seedpod.dev/v1alpha1"


class Metadata(Model):
    """The part of Kubernetes' metadata that users write."""

    name: str = Field(max_length=253, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
    namespace: str | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class StudySpec(Model):
    """Runs over seeds and settings."""

    output: str | None = None
    """Where results go: a folder, `gs://bucket/prefix` or, in a cluster, `pvc://claim/path`."""
    train: TrainSpec
    seeds: Whole | list[Seed] = 1
    """A count or a list."""
    search: SearchSpec | None = None
    parallelism: Whole | None = Field(None, ge=1)
    """The most runs at a time."""
    retries: RetrySpec = RetrySpec()
    pods: PodsSpec = PodsSpec()
    render: StudyRenderSpec | None = None
    code: Code | None = None
    tensorboard: bool = False
    """On a cluster, serve the study's curves from a Deployment."""
    suspend: bool = False
    """Stop every run at a checkpoint until this is false again."""


class StudyResource(Model):
    """A study file, or the same object in a cluster."""

    api_version: Literal["seedpod.dev/v1alpha1"] = API_VERSION
    kind: Literal["Study"] = "Study"
    metadata: Metadata
    spec: StudySpec
