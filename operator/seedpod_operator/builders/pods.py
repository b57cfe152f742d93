"""The spec of a pod that passes the `restricted` Pod Security level and reaches a study's stores."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from seedpod_core.spec.pods import PodsSpec, Toleration, Volume
from seedpod_core.store.schemes import Mount, pod_access
from seedpod_operator.builders.names import CONTAINER
from seedpod_operator.kube.objects import Object

DEFAULT_USER = 65532
# Such as cloud.google.com/gke-accelerator, nvidia.com/gpu.product and karpenter.k8s.aws/instance-gpu-name.
_GPU_LABEL = re.compile("gpu|accelerator|nvidia", re.IGNORECASE)


def small_pod_settings(pods: PodsSpec, cpu: str = "50m", memory: str = "512Mi", disk: str | None = None) -> PodsSpec:
    """The same placement and credentials, for one pod that does not train, and so has no GPU."""
    sizes = {"count": 1, "gpu": 0, "cpu": cpu, "memory": memory, "ephemeral_storage": disk}
    return pods.model_copy(update=sizes | (_placement_without_gpu(pods) if pods.gpu else {}))


def _placement_without_gpu(pods: PodsSpec) -> Object:
    """GKE may never schedule a pod that selects a GPU and asks for none, so those labels go, and the others stay."""
    selector = {
        key: value
        for key, value in pods.node_selector.items()
        if not _GPU_LABEL.search(key) and (key, value) != ("cloud.google.com/compute-class", "Accelerator")
    }
    tolerations = list(pods.tolerations)
    if selector:  # it may match only GPU nodes, whose taint a cluster tolerates for just the pods that ask for a GPU
        tolerations.append(Toleration(key=pods.gpu_resource, operator="Exists", effect="NoSchedule"))
    return {"node_selector": selector, "tolerations": tolerations}


def pod_spec(
    pods: PodsSpec,
    image: str,
    command: Sequence[str],
    stores: Iterable[str] = (),
    env: Mapping[str, str] | None = None,
    user: int | None = DEFAULT_USER,
) -> Object:
    """The spec of a pod that runs `command`, and finds each URL in `stores` at `url_in_pod(url)`.

    `image` and `user` apply where `pods` sets none. With no user at all, the cluster picks one, as OpenShift does.
    """
    access = pod_access(stores, pods)
    variables = {"HOME": "/tmp", "SEEDPOD_CPUS": str(math.ceil(pods.cores))}
    variables |= access.variables
    variables |= pods.env
    variables |= env or {}
    volumes, mounts = _volumes_and_mounts(pods, access.mounts)
    container = {
        "name": CONTAINER,
        "image": pods.image or image,
        "imagePullPolicy": pods.image_pull_policy,
        "command": [_escaped(argument) for argument in command],
        "env": [{"name": name, "value": _escaped(value)} for name, value in variables.items()],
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
    optional_fields = {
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
        "securityContext": _security_context(pods.run_as_user or user),
        **_without_empty(optional_fields),
        "containers": [_without_empty(container)],
        "volumes": volumes,
    }


def _escaped(text: str) -> str:
    """`text` for a command or a variable, where the kubelet would expand `$(NAME)` and halve `$$`."""
    return text.replace("$", "$$")


def _without_empty(fields: Object) -> Object:
    return {key: value for key, value in fields.items() if value}


def _resources(pods: PodsSpec) -> Object:
    sizes = {"memory": pods.memory, "ephemeral-storage": pods.ephemeral_storage}
    requests = {"cpu": pods.cpu, **sizes}
    limits = {**sizes, "cpu": pods.cpu_limit, pods.gpu_resource: pods.gpu}
    return {"requests": _without_empty(requests), "limits": _without_empty(limits)}


def _security_context(user: int | None) -> Object:
    context: Object = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    if user:
        context |= {"runAsUser": user, "runAsGroup": user, "fsGroup": user, "fsGroupChangePolicy": "OnRootMismatch"}
    return context


def _volume_source(volume: Volume) -> Object:
    if volume.claim:
        return {"persistentVolumeClaim": {"claimName": volume.claim}}
    if volume.config_map:
        return {"configMap": {"name": volume.config_map}}
    if volume.secret:
        return {"secret": {"secretName": volume.secret}}
    return {"emptyDir": {}}


def _volumes_and_mounts(pods: PodsSpec, store_mounts: list[Mount]) -> tuple[list[Object], list[Object]]:
    """The pod's `volumes` and its container's `volumeMounts`."""
    sources: list[Object] = []
    mounts: list[Object] = []

    def add(source: Object, path: str, sub_path: str | None = None, read_only: bool = False) -> None:
        # A claim is one volume however often it is mounted: a second volume of it would hang the kubelet.
        if "persistentVolumeClaim" in source and source in sources:
            index = sources.index(source)
        else:
            index = len(sources)
            sources.append(source)
        mount = {"name": f"volume-{index}", "mountPath": path, "subPath": sub_path, "readOnly": read_only}
        mounts.append(_without_empty(mount))

    add({"emptyDir": {}}, "/tmp")
    add({"emptyDir": {"medium": "Memory"}}, "/dev/shm")  # the default one has only 64 MB
    for mount in store_mounts:
        add(mount.source, mount.path, read_only=mount.read_only)
    for volume in pods.volumes:
        add(_volume_source(volume), volume.mount_path, volume.sub_path, volume.read_only)

    volumes = [{"name": f"volume-{index}", **source} for index, source in enumerate(sources)]
    return volumes, mounts
