"""A pod that passes the `restricted` Pod Security level and reaches a study's storage."""

import math
from collections.abc import Iterable, Mapping, Sequence

from seedpod_core.errors import InputError
from seedpod_core.spec.pods import PodsSpec, Volume
from seedpod_operator.builders.names import CONTAINER
from seedpod_operator.kube.api import Object

DEFAULT_USER = 65532
_CLAIMS = "/seedpod/claims"
_CREDENTIALS = "/seedpod/credentials"


def literal(text: str) -> str:
    """`text` for a command or a variable, where the kubelet would expand `$(NAME)` and halve `$$`."""
    return text.replace("$", "$$")


def claim_of(url: str) -> str | None:
    """The claim that a `pvc://` URL names."""
    return url.removeprefix("pvc://").partition("/")[0] if url.startswith("pvc://") else None


def in_pod(url: str) -> str:
    """Where a pod finds `url`: a claim's path is a folder, and anything else stays as it is."""
    if not url.startswith("pvc://"):
        return url
    if ".." in url.split("/") or not claim_of(url):
        raise InputError(f"{url!r} is not a place in a claim. Write pvc://CLAIM/PATH, with no '..'.")
    return f"{_CLAIMS}/{url.removeprefix('pvc://')}".rstrip("/")


def _source(volume: Volume) -> Object:
    if volume.claim:
        return {"persistentVolumeClaim": {"claimName": volume.claim}}
    if volume.config_map:
        return {"configMap": {"name": volume.config_map}}
    return {"secret": {"secretName": volume.secret}} if volume.secret else {"emptyDir": {}}


def _storage(pods: PodsSpec, places: Iterable[str]) -> tuple[list[Object], list[Object]]:
    """Volumes and their mounts. A claim is one volume however often it is mounted: a second would hang the kubelet."""
    wanted: list[tuple[Object, Object]] = [
        ({"emptyDir": {}}, {"mountPath": "/tmp"}),
        ({"emptyDir": {"medium": "Memory"}}, {"mountPath": "/dev/shm"}),  # the default one has only 64 MB
    ]
    for claim in sorted({claim for place in places if (claim := claim_of(place))}):
        wanted.append(({"persistentVolumeClaim": {"claimName": claim}}, {"mountPath": f"{_CLAIMS}/{claim}"}))
    if pods.credentials_secret:
        items = [{"key": pods.credentials_key, "path": "key.json"}]
        secret = {"secret": {"secretName": pods.credentials_secret, "items": items}}
        wanted.append((secret, {"mountPath": _CREDENTIALS, "readOnly": True}))
    for volume in pods.volumes:
        mount = {"mountPath": volume.mount_path, "subPath": volume.sub_path, "readOnly": volume.read_only}
        wanted.append((_source(volume), _present(mount)))
    sources: list[Object] = []
    mounts = []
    for source, mount in wanted:
        shared = "persistentVolumeClaim" in source and source in sources
        mounts.append({"name": f"volume-{sources.index(source) if shared else len(sources)}", **mount})
        if not shared:
            sources.append(source)
    return [{"name": f"volume-{index}", **source} for index, source in enumerate(sources)], mounts


def _present(fields: Object) -> Object:
    return {key: value for key, value in fields.items() if value}


def _resources(pods: PodsSpec) -> Object:
    limits = _present({"memory": pods.memory, "cpu": pods.cpu_limit, pods.gpu_resource: pods.gpu})
    return {"requests": {"cpu": pods.cpu, "memory": pods.memory}, "limits": limits}


def light(pods: PodsSpec, cpu: str = "50m", memory: str = "512Mi") -> PodsSpec:
    """The same placement and credentials, for one pod that does not train."""
    return pods.model_copy(update={"count": 1, "gpu": 0, "cpu": cpu, "memory": memory})


def pod_spec(
    pods: PodsSpec,
    image: str,
    command: Sequence[str],
    places: Iterable[str] = (),
    env: Mapping[str, str] | None = None,
    user: int | None = DEFAULT_USER,
) -> Object:
    """The spec of a pod that runs `command` and finds each of `places` at `in_pod(place)`.

    `image` and `user` apply where `pods` sets none. With no user at all, the cluster picks one, as OpenShift does.
    """
    variables = {"HOME": "/tmp", "SEEDPOD_CPUS": str(math.ceil(pods.cores))}
    if pods.credentials_secret:
        variables["GOOGLE_APPLICATION_CREDENTIALS"] = f"{_CREDENTIALS}/key.json"
    variables |= {**pods.env, **(env or {})}
    volumes, mounts = _storage(pods, places)
    user = pods.run_as_user or user
    identity = {"runAsUser": user, "runAsGroup": user, "fsGroup": user, "fsGroupChangePolicy": "OnRootMismatch"}
    container = {
        "name": CONTAINER,
        "image": pods.image or image,
        "imagePullPolicy": pods.image_pull_policy,
        "command": [literal(word) for word in command],
        "env": [{"name": name, "value": literal(value)} for name, value in variables.items()],
        "envFrom": [{"secretRef": {"name": name}} for name in pods.env_secrets],
        "resources": _resources(pods),
        "volumeMounts": mounts,
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    placement = {
        "serviceAccountName": pods.service_account_name,
        "priorityClassName": pods.priority_class_name,
        "imagePullSecrets": [{"name": name} for name in pods.image_pull_secrets],
        "nodeSelector": dict(pods.node_selector),
        "tolerations": [toleration.model_dump(exclude_none=True) for toleration in pods.tolerations],
    }
    return {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": pods.grace_seconds,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
        | (identity if user else {}),
        **_present(placement),
        "containers": [_present(container)],
        "volumes": volumes,
    }
