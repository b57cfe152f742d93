"""The pod of each role: what it runs, and how the kubelet checks on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from seedpod_core.orders import Order, PackOrder, RenderOrder, SegmentOrder
from seedpod_core.spec.pods import PodsSpec
from seedpod_core.store.schemes import url_in_pod
from seedpod_operator.builders import names
from seedpod_operator.builders.pods import pod_spec, small_pod_settings
from seedpod_operator.builders.settings import Settings
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.objects import Object

LEDGER_FOLDER = "/seedpod/ledger"

_OUTCOME_FLAG = ("--outcome", "/dev/termination-log")  # the kubelet copies this file into the pod's status
_HEARTBEAT_FILE = "/tmp/heartbeat"
_FAIL_IF_STALE = "import os, sys, time; sys.exit(time.time() - os.path.getmtime(sys.argv[1]) > int(sys.argv[2]))"
# A service mesh's sidecar never exits, so its pod would never end.
_NO_SIDECAR_LABELS = {"sidecar.istio.io/inject": "false"}
_NO_SIDECAR_ANNOTATIONS = {"sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled"}


def _liveness_probe(stall_seconds: int) -> Object:
    """Fails once the trainer has not touched its heartbeat file for that long."""
    return {
        "exec": {"command": ["python", "-I", "-S", "-c", _FAIL_IF_STALE, _HEARTBEAT_FILE, str(stall_seconds)]},
        "initialDelaySeconds": stall_seconds,
        "periodSeconds": min(30, stall_seconds // 5),
        "timeoutSeconds": 20,
        "failureThreshold": 2,
    }


def _parent_runs(orders: Sequence[SegmentOrder]) -> list[str]:
    """The runs that these start from, which the pod must reach too."""
    return [order.train.init_from.run for order in orders if order.train.init_from]


def _as_seen_in_pod(order: SegmentOrder) -> SegmentOrder:
    parent = order.train.init_from
    if parent is None:
        return order
    parent_in_pod = parent.model_copy(update={"run": url_in_pod(parent.run)})
    return order.model_copy(update={"train": order.train.model_copy(update={"init_from": parent_in_pod})})


def _with_collective_port(spec: Object, name: str) -> Object:
    spec["containers"][0]["ports"] = [{"name": name, "containerPort": names.COLLECTIVE_PORT}]
    return spec


@dataclass(frozen=True)
class PodBuilder:
    """Makes pod specs from one `pods` block, and wraps them as pod templates."""

    pods: PodsSpec
    settings: Settings
    templates: Templates

    def training_spec(self, order: SegmentOrder, output: str, port_name: str) -> Object:
        spec = self._order_spec(self.pods, _as_seen_in_pod(order), [output, *_parent_runs([order])])
        return _with_collective_port(spec, port_name)

    def pack_spec(self, orders: Sequence[SegmentOrder], output: str, port_name: str) -> Object:
        env = {f"SEEDPOD_ORDER_{index}": _as_seen_in_pod(order).model_dump_json() for index, order in enumerate(orders)}
        spec = self._order_spec(self.pods, PackOrder(variables=list(env)), [output, *_parent_runs(orders)], env)
        return _with_collective_port(spec, port_name)

    def render_spec(self, order: RenderOrder, stores: Sequence[str]) -> Object:
        at_most_one_core = self.pods.cpu if self.pods.cores < 1 else "1"
        pods = small_pod_settings(self.pods, at_most_one_core, self.pods.memory, self.pods.ephemeral_storage)
        return self._order_spec(pods, order, stores)

    def ledger_spec(
        self, output: str, arguments: Sequence[str], pages: Sequence[str], inputs: Sequence[str] = ()
    ) -> Object:
        """`pages` are the names of the ledger's ConfigMaps, which appear as files in `LEDGER_FOLDER`.

        `inputs` are other stores that it reads.
        """
        command = ["python", "-m", "seedpod_operator.ledger_job", *_OUTCOME_FLAG, url_in_pod(output), *arguments]
        spec = self._spec(small_pod_settings(self.pods), command, [output, *inputs], {})
        if pages:
            sources = [{"configMap": {"name": page}} for page in pages]
            spec["volumes"].append({"name": "ledger", "projected": {"sources": sources}})
            spec["containers"][0]["volumeMounts"].append({"name": "ledger", "mountPath": LEDGER_FOLDER})
        return spec

    def tensorboard_spec(self, output: str) -> Object:
        address = ["--host", "0.0.0.0", "--port", str(names.TENSORBOARD_PORT)]
        command = ["python", "-m", "seedpod", "tensorboard", url_in_pod(output), *address, "--wait"]
        pods = small_pod_settings(self.pods, "100m", "2Gi", self.pods.ephemeral_storage)
        spec = self._spec(pods, command, [output], {})
        spec["restartPolicy"] = "Always"
        container = spec["containers"][0]
        container["ports"] = [{"containerPort": names.TENSORBOARD_PORT}]
        container["readinessProbe"] = {"tcpSocket": {"port": names.TENSORBOARD_PORT}, "periodSeconds": 3}
        return spec

    def pod_template(self, spec: Object, labels: Mapping[str, str], annotations: Mapping[str, str]) -> Object:
        """The spec with its metadata. `labels` are the operator's own, which a replaced template cannot drop."""
        # Kueue queues the workload. With the label on its pods too, it could queue them a second time.
        user_labels = {key: value for key, value in self.pods.labels.items() if key != names.KUEUE_QUEUE}
        pod = self.templates.render(
            "pod",
            role=labels[names.ROLE],
            labels={**_NO_SIDECAR_LABELS, **user_labels},
            annotations={**_NO_SIDECAR_ANNOTATIONS, **self.pods.annotations, **annotations},
            spec=spec,
        )
        metadata = pod.get("metadata") or {}
        metadata["labels"] = {**(metadata.get("labels") or {}), **labels, **names.MANAGED}
        pod["metadata"] = metadata
        return pod

    def _order_spec(
        self, pods: PodsSpec, order: Order, stores: Sequence[str], more_env: Mapping[str, str] = {}
    ) -> Object:
        """A pod in which the trainer carries out one order."""
        env = {"SEEDPOD_ORDER": order.model_dump_json(), "SEEDPOD_HEARTBEAT": _HEARTBEAT_FILE, **more_env}
        if pods.count > 1 and "SEEDPOD_JOIN_TIMEOUT" not in pods.env:
            # Wait past the start deadline: the operator can say why a peer is late, and the trainer cannot.
            env["SEEDPOD_JOIN_TIMEOUT"] = str(max(600, pods.start_deadline_seconds + 60))
        spec = self._spec(pods, ["python", "-m", "seedpod_trainer.job", *_OUTCOME_FLAG], stores, env)
        spec["containers"][0]["livenessProbe"] = _liveness_probe(pods.stall_seconds)
        return spec

    def _spec(self, pods: PodsSpec, command: Sequence[str], stores: Sequence[str], env: Mapping[str, str]) -> Object:
        return pod_spec(pods, self.settings.trainer_image, command, stores, env, self.settings.run_as_user)
