"""How a study's runs are placed on a cluster, and how often they are tried."""

import re
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, field_validator, model_validator

from seedpod_core.spec.backend_names import BackendName
from seedpod_core.spec.base import Integer, Model, Number

NAME_PATTERN = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"
_LABEL_VALUE = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = re.compile(rf"(?:(?=[^/]{{1,253}}/){NAME_PATTERN[1:-1]}/)?{_LABEL_VALUE}")
_QUANTITY = re.compile(r"^([0-9]{1,18}(?:\.[0-9]{1,9})?)(m|k|M|G|T|Ki|Mi|Gi|Ti)?$")
_UNITS: dict[str | None, int | Decimal] = {
    None: 1,
    "m": Decimal("0.001"),
    "k": 10**3,
    "M": 10**6,
    "G": 10**9,
    "T": 10**12,
    "Ki": 2**10,
    "Mi": 2**20,
    "Gi": 2**30,
    "Ti": 2**40,
}
_RESERVED_VARIABLES = ("TF_CONFIG", "SEEDPOD_ORDER", "SEEDPOD_HEARTBEAT", "SEEDPOD_INDEX")
_MAX_BACKOFF_SECONDS = 300
_RESERVED_FOLDERS = ("/tmp", "/dev/shm", "/seedpod")


def parse_quantity(quantity: str) -> Decimal:
    """A Kubernetes quantity as a number of cores or bytes."""
    match = _QUANTITY.fullmatch(quantity)
    if not match or not Decimal(match[1]):
        raise ValueError(f"{quantity!r} is not a quantity above zero. Write cores as 2 or 500m, and memory as 3Gi")
    digits, unit = match.groups()
    return Decimal(digits) * _UNITS[unit]


def _scalar_as_text(value: Any) -> Any:
    """Kubernetes wants text in places where people write `2` or `true` without quotes."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _check_quantity(value: str) -> str:
    parse_quantity(value)
    return value


def _check_label_keys(mapping: dict[str, str]) -> dict[str, str]:
    for key in mapping:
        if not _LABEL_KEY.fullmatch(key):
            raise ValueError(f"{key!r} is not a Kubernetes key. Use up to 63 letters, digits, '-', '_' and '.'")
        if key.startswith("seedpod.dev/"):
            raise ValueError(f"{key!r} is set by the operator. Use a key outside seedpod.dev/")
    return mapping


def _check_label_values(mapping: dict[str, str]) -> dict[str, str]:
    for key, value in mapping.items():
        if value and not re.fullmatch(_LABEL_VALUE, value):
            raise ValueError(f"{key}: {value!r} is not a label value. Use up to 63 letters, digits, '-', '_' and '.'")
    return mapping


Sharing = Literal["experience", "gradients"]
"""What the pods of one run exchange. See `PodsSpec.sharing`."""
DEFAULT_SHARING: Sharing = "experience"

# Field types that follow Kubernetes' rules.
Name = Annotated[str, Field(max_length=253, pattern=NAME_PATTERN)]
Text = Annotated[str, BeforeValidator(_scalar_as_text)]
Annotations = Annotated[dict[str, Text], AfterValidator(_check_label_keys)]
Labels = Annotated[Annotations, AfterValidator(_check_label_values)]
Quantity = Annotated[
    Text,
    AfterValidator(_check_quantity),
    WithJsonSchema({"anyOf": [{"type": "integer"}, {"type": "string", "pattern": _QUANTITY.pattern}]}),
]


class RetrySpec(Model):
    """How often a run is tried again."""

    failures: Integer = Field(3, ge=0, le=100)
    """Retries after the program's own failures. Evictions and other disruptions do not count."""
    backoff_seconds: Number = Field(10, ge=0, le=_MAX_BACKOFF_SECONDS)
    """The wait before the first retry. It doubles with each failure, up to five minutes."""


def backoff(retries: RetrySpec, failures: int) -> float:
    """The seconds to wait before the next attempt, after that many failed ones."""
    if failures <= 0:
        return 0
    doublings = min(failures - 1, 20)
    return min(retries.backoff_seconds * 2**doublings, _MAX_BACKOFF_SECONDS)


class Toleration(Model):
    """A taint of nodes that the pods accept, as in a pod's spec."""

    key: str | None = None
    """The taint's key. Leave it out, with `operator: Exists`, to accept every taint."""
    operator: Literal["Equal", "Exists"] = "Equal"
    """Whether the taint's value must match."""
    value: Text | None = None
    """The taint's value."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """The taint's effect. By default, any."""
    toleration_seconds: Integer | None = None
    """How long the pod stays on a node with a `NoExecute` taint."""


class Volume(Model):
    """A folder in the pods, from at most one of `claim`, `configMap` and `secret`. With none, it is empty scratch."""

    mount_path: str = Field(pattern=r"^/[^:]+$", max_length=1024)
    """Where it appears."""
    claim: Name | None = None
    """The name of a PersistentVolumeClaim."""
    config_map: Name | None = None
    """The name of a ConfigMap."""
    secret: Name | None = None
    """The name of a Secret."""
    sub_path: str | None = None
    """Mount only this path of the volume."""
    read_only: bool = False
    """Forbid writing."""

    @model_validator(mode="after")
    def _check_source_and_path(self) -> Self:
        sources = [source for source in (self.claim, self.config_map, self.secret) if source is not None]
        if len(sources) > 1:
            raise ValueError("give only one of claim, configMap and secret")
        if self.mount_path.rstrip("/") in _RESERVED_FOLDERS or self.mount_path.startswith("/seedpod/"):
            raise ValueError(f"seedpod mounts {self.mount_path} itself. Choose another mountPath")
        return self


class PodsSpec(Model):
    """The pods of each run. A study on this machine uses none of the cluster's settings."""

    count: Integer = Field(1, ge=1, le=256)
    """Pods that share one run."""
    sharing: Sharing = DEFAULT_SHARING
    """With several pods: gather their experience on the chief, or add up their gradients."""
    runs_per_pod: Integer = Field(1, ge=1, le=16)  # all their outcomes must fit in the pod's termination message
    """Runs that one pod trains, one after another, so that short ones share its start. `parallelism` counts pods."""
    backend: BackendName | None = None
    """The kind of workload. By default a JobSet where the cluster has that resource, else an Indexed Job."""
    image: str | None = Field(None, pattern=r"^\S+$", max_length=512)
    """The trainer image. By default, the operator's setting."""
    image_pull_policy: Literal["Always", "IfNotPresent", "Never"] | None = None
    """When the image is pulled. By default, as Kubernetes decides."""
    image_pull_secrets: list[Name] = []
    """Names of Secrets that hold registry credentials."""
    cpu: Quantity = "1"
    """Cores requested for each pod. The trainer sizes its processes by this."""
    cpu_limit: Quantity | None = None
    """A hard limit on cores, for namespaces whose quota needs one."""
    memory: Quantity = "2Gi"
    """Memory of each pod, as both request and limit."""
    ephemeral_storage: Quantity | None = None
    """Disk of each pod for `/tmp`, scratch volumes and its log, as both request and limit. By default the cluster's."""
    gpu: Integer = Field(0, ge=0, le=64)
    """GPUs for each training pod. Set `train.device: gpu` too. seedpod itself uses only the first."""
    gpu_resource: str = Field("nvidia.com/gpu", min_length=1)
    """The name of the GPU resource."""
    node_selector: Labels = {}
    """Labels that a node must have."""
    tolerations: list[Toleration] = []
    """Taints that the pods accept."""
    priority_class_name: Name | None = None
    """The pods' PriorityClass."""
    env: dict[str, Text] = {}
    """Environment variables, passed as written: `$(NAME)` is not expanded."""
    env_secrets: list[Name] = []
    """Names of Secrets whose keys become environment variables."""
    volumes: list[Volume] = []
    """More folders. The claim of a `pvc://` output is mounted without being listed here."""
    labels: Labels = {}
    """Labels of the workloads and their pods, such as `kueue.x-k8s.io/queue-name`."""
    annotations: Annotations = {}
    """Annotations of the workloads and their pods."""
    service_account_name: Name | None = None
    """The pods' service account, for Workload Identity. Its API token is never mounted."""
    credentials_secret: Name | None = None
    """The name of a Secret that holds a Google service account's key."""
    credentials_key: str = Field("key.json", pattern=r"^[-._a-zA-Z0-9]+$")
    """The key's entry in `credentialsSecret`."""
    run_as_user: Integer | None = Field(None, ge=1, lt=2**31)
    """The user and group id of the pods and their volumes. By default, the operator's setting."""
    start_deadline_seconds: Integer = Field(1800, ge=1)
    """How long a pod may wait to start before its run fails. Time in a Kueue queue does not count."""
    stall_seconds: Integer = Field(600, ge=10)
    """How long a pod may make no progress before it is restarted."""
    grace_seconds: Integer = Field(60, ge=1, le=3600)
    """How long a pod has to save its checkpoint after SIGTERM."""

    @property
    def cores(self) -> float:
        """`cpu` as a number."""
        return float(parse_quantity(self.cpu))

    @field_validator("memory", "ephemeral_storage")
    @classmethod
    def _check_size(cls, size: str | None) -> str | None:
        if size and parse_quantity(size) < 16 * 2**20:
            raise ValueError(f"{size} is under 16Mi. Give a unit, as in 3Gi")
        return size

    @field_validator("env")
    @classmethod
    def _check_variable_names(cls, env: dict[str, str]) -> dict[str, str]:
        for name in env:
            if not re.fullmatch(r"[A-Za-z_][-.A-Za-z0-9_]*", name):
                raise ValueError(f"{name!r} is not a variable's name. Use letters, digits and '_'")
            if name in _RESERVED_VARIABLES:
                raise ValueError(f"{name} is set by the operator. Leave it out")
        return env

    @model_validator(mode="after")
    def _check_sharing_goes_one_way(self) -> Self:
        if self.count > 1 and self.runs_per_pod > 1:
            raise ValueError(
                "count spreads a run over pods, and runsPerPod packs runs into a pod. Leave one of them out"
            )
        return self

    @model_validator(mode="after")
    def _check_cpu_and_volumes(self) -> Self:
        if self.cpu_limit and parse_quantity(self.cpu_limit) < parse_quantity(self.cpu):
            raise ValueError(f"cpuLimit ({self.cpu_limit}) is below cpu ({self.cpu}). Raise it or leave it out")
        if len({volume.mount_path for volume in self.volumes}) < len(self.volumes):
            raise ValueError("two volumes have the same mountPath. Give each its own")
        return self
