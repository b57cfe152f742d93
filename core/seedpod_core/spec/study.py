"""The Study resource: runs over seeds and settings, as a file or as an object in a cluster."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, field_validator, model_validator

from seedpod_core.spec.base import Integer, Model
from seedpod_core.spec.code import Code
from seedpod_core.spec.pods import Name, PodsSpec, RetrySpec
from seedpod_core.spec.render import StudyRenderSpec
from seedpod_core.spec.search import MAX_RUNS, ConfirmSpec, SearchSpec
from seedpod_core.spec.train import Seed, TrainSpec
from seedpod_core.store.schemes import check_no_keys_in_env

API_VERSION: Literal["seedpod.dev/v1alpha1"] = "seedpod.dev/v1alpha1"

SeedCount = Annotated[Integer, Field(ge=1, le=MAX_RUNS)]
SeedList = Annotated[list[Seed], Field(min_length=1, max_length=MAX_RUNS)]
_SEED_COUNT: TypeAdapter[int] = TypeAdapter(SeedCount)
_SEED_LIST: TypeAdapter[list[int]] = TypeAdapter(SeedList)


class Metadata(Model):
    """The part of Kubernetes' metadata that users write."""

    name: Name
    """The study's name: lower-case letters, digits, `-` and `.`."""
    namespace: str | None = None
    """Its namespace in a cluster."""
    labels: dict[str, str] = {}
    """Kubernetes labels."""
    annotations: dict[str, str] = {}
    """Kubernetes annotations."""


class StudySpec(Model):
    """Runs over seeds and settings."""

    output: str | None = Field(None, min_length=1, max_length=1024)
    """Where results go: a folder, `gs://bucket/prefix`, `s3://bucket/prefix` or, in a cluster, `pvc://claim/path`."""
    train: TrainSpec
    """The settings that all runs share."""
    seeds: SeedCount | SeedList = 1
    """The seeds of each configuration: a count, which starts from 0, or a list."""
    search: SearchSpec | None = None
    """The configurations to compare. Leave it out for plain replicas."""
    confirm: ConfirmSpec | None = None
    """Train the best configurations again on fresh seeds."""
    parallelism: Integer | None = Field(None, ge=1)
    """The most jobs at a time. By default 16 on a cluster. On one machine, at most one for each core."""
    retries: RetrySpec = RetrySpec()
    """How often a run is tried again."""
    pods: PodsSpec = PodsSpec()
    """On a cluster, the pods of each run."""
    render: StudyRenderSpec | None = None
    """Make a video of each run that trains to the end."""
    code: Code | None = None
    """The user's code, as `seedpod submit` stored it."""
    redo: dict[str, Annotated[str, Field(min_length=1, max_length=256)]] = {}
    """Runs to train again from their start, each with the reason. A run is redone once for each new reason."""
    tensorboard: bool = False
    """On a cluster, serve the study's curves from a Deployment."""
    suspend: bool = False
    """Stop every run at a checkpoint until this is false again."""

    @field_validator("seeds", mode="before")
    @classmethod
    def _parse_seeds(cls, given: Any) -> Any:
        """Validate as a count or as a list, whichever was given. A plain union would report errors for both."""
        try:
            if not isinstance(given, list | tuple):
                return _SEED_COUNT.validate_python(given)
            seeds = _SEED_LIST.validate_python(given)
        except ValidationError as error:
            raise ValueError(f"give a count or a list of seeds. {error.errors()[0]['msg']}") from None
        for seed, count in Counter(seeds).items():
            if count > 1:
                raise ValueError(f"{seed} is listed twice, which would count one run as two")
        return seeds

    @model_validator(mode="after")
    def _check_keys_stay_secret(self) -> Self:
        parent = self.train.init_from
        check_no_keys_in_env([self.output, parent.run if parent else None], self.pods.env)
        return self

    def seed_list(self) -> list[int]:
        """The seeds, however they were given."""
        return self.seeds if isinstance(self.seeds, list) else list(range(self.seeds))


class StudyResource(Model):
    """A study file, or the same object in a cluster."""

    api_version: Literal["seedpod.dev/v1alpha1"] = API_VERSION
    kind: Literal["Study"] = "Study"
    metadata: Metadata
    spec: StudySpec
