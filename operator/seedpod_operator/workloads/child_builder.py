"""The manifests of a Study's or a Render's children. Nothing here needs a cluster."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from seedpod_core.orders import RenderOrder, SegmentOrder
from seedpod_core.spec.base import Model
from seedpod_core.spec.pods import PodsSpec
from seedpod_operator.backends.registry import BACKENDS
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Role
from seedpod_operator.builders.pods import in_pod, light, pod_spec
from seedpod_operator.builders.settings import Settings
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.api import Object

LEDGER_FOLDER = "/seedpod/ledger"
_OUTCOME = ("--outcome", "/dev/termination-log")
_HEARTBEAT = "/tmp/heartbeat"
_IS_STALE = "import os, sys, time; sys.exit(time.time() - os.path.getmtime(sys.argv[1]) > int(sys.argv[2]))"
_NO_SIDECARS = {"sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled"}  # one would never let a job end


@dataclass(frozen=True)
class Wanted:
    """A child that should exist. Its manifest is built only if it does not."""

    name: str
    build: Callable[[], Object]
    after: Mapping[str, str] | None = None
    """Labels of pods that must have ended first, so that it finds their last checkpoint."""
    needs: Sequence[str] = ()
    """Names of children without which it must not run."""


def _liveness(stall_seconds: int) -> Object:
    return {
        "exec": {"command": ["python", "-I", "-S", "-c", _IS_STALE, _HEARTBEAT, str(stall_seconds)]},
        "initialDelaySeconds": stall_seconds,
        "periodSeconds": min(30, stall_seconds // 5),
        "timeoutSeconds": 20,
        "failureThreshold": 2,
    }


@dataclass(frozen=True)
class Blueprint:
    owner: Object
    pods: PodsSpec
    settings: Settings
    templates: Templates
    backend: str = "job"

    @cached_property
    def digest(self) -> str:
        """Changes when an edit calls for other pods."""
        return names.digest(json.dumps(self.pods.given(), sort_keys=True), self.settings.trainer_image)

    def name(self, what: str, *identity: object) -> str:
        metadata = self.owner["metadata"]
        return names.child_name(metadata["name"], metadata.get("uid", ""), what, *identity)

    def selector(self, role: Role, run: str | None = None) -> dict[str, str]:
        metadata = self.owner["metadata"]
        labels = {names.STUDY if self.owner["kind"] == "Study" else names.RENDER: names.label_value(metadata["name"])}
        labels |= {names.OWNER: metadata["uid"]} if "uid" in metadata else {}
        return labels | {names.ROLE: str(role)} | ({names.RUN: names.label_value(run)} if run else {})

    def adopt(self, manifest: Object, name: str, labels: Mapping[str, str], notes: Mapping[str, str] = {}) -> Object:
        """Set what the operator finds a child by, whatever a template said."""
        owner, given = self.owner["metadata"], manifest.get("metadata") or {}
        metadata = {**given, "name": name, "labels": {**(given.get("labels") or {}), **labels, **names.MANAGED}}
        if annotations := {**(given.get("annotations") or {}), **notes}:
            metadata["annotations"] = annotations
        if owner.get("namespace"):
            metadata["namespace"] = owner["namespace"]
        if "uid" in owner:
            reference = {"apiVersion": self.owner["apiVersion"], "kind": self.owner["kind"], "controller": True}
            metadata["ownerReferences"] = [reference | {"name": owner["name"], "uid": owner["uid"]}]
        return {"apiVersion": manifest.get("apiVersion"), "kind": manifest.get("kind"), "metadata": metadata} | {
            key: value for key, value in manifest.items() if key != "metadata"
        }

    def _spec(self, pods: PodsSpec, command: Sequence[str], places: Sequence[str], env: Mapping[str, str]) -> Object:
        return pod_spec(pods, self.settings.trainer_image, command, places, env, self.settings.run_as_user)

    def _template(self, spec: Object, own_labels: dict[str, str], notes: Mapping[str, str]) -> Object:
        # Kueue queues the workload. With the label on its pods too, it could queue them a second time.
        labels = {key: value for key, value in self.pods.labels.items() if key != names.QUEUE}
        pod = self.templates.render(
            "pod",
            role=own_labels[names.ROLE],
            labels={"sidecar.istio.io/inject": "false", **labels},
            annotations={**_NO_SIDECARS, **self.pods.annotations, **notes},
            spec=spec,
        )
        metadata = pod["metadata"] = pod.get("metadata") or {}
        metadata["labels"] = {**(metadata.get("labels") or {}), **own_labels, **names.MANAGED}
        return pod

    def _workload(self, name: str, spec: Object, role: Role, run: str | None = None) -> Object:
        """Only training uses the study's backend: a plain Job serves one pod on any cluster."""
        labels, notes = self.selector(role, run) | {names.WORKLOAD: name}, {names.RUN: run} if run else {}
        backend, count = (BACKENDS[self.backend], self.pods.count) if run else (BACKENDS["job"], 1)
        service = self.name(f"{run}-peers") if run else None
        manifest = backend.manifest(self.templates, name, self._template(spec, labels, notes), count, service)
        notes = {**self.pods.annotations, **notes, names.COUNT: str(count), names.SETTINGS: self.digest}
        return self.adopt(manifest, name, {**self.pods.labels, **labels}, notes)

    def _job_spec(self, pods: PodsSpec, order: Model, places: Sequence[str]) -> Object:
        env = {"SEEDPOD_ORDER": order.model_dump_json(), "SEEDPOD_HEARTBEAT": _HEARTBEAT}
        if pods.count > 1 and "SEEDPOD_JOIN_TIMEOUT" not in pods.env:  # the start deadline knows why a peer is late
            env["SEEDPOD_JOIN_TIMEOUT"] = str(max(600, pods.start_deadline_seconds + 60))
        spec = self._spec(pods, ["python", "-m", "seedpod_trainer.job", *_OUTCOME], places, env)
        spec["containers"][0]["livenessProbe"] = _liveness(pods.stall_seconds)
        return spec

    def segment(self, name: str, run: str, order: SegmentOrder, output: str) -> Object:
        places = [output]
        if parent := order.train.init_from:
            places.append(parent.run)
            train = order.train.model_copy(update={"init_from": parent.model_copy(update={"run": in_pod(parent.run)})})
            order = order.model_copy(update={"train": train})
        spec = self._job_spec(self.pods, order, places)
        spec["containers"][0]["ports"] = [{"name": "tfjob-port", "containerPort": names.COLLECTIVE_PORT}]
        return self._workload(name, spec, Role.TRAIN, run)

    def render(self, name: str, order: RenderOrder, places: Sequence[str]) -> Object:
        pods = light(self.pods, self.pods.cpu if self.pods.cores < 1 else "1", self.pods.memory)
        return self._workload(name, self._job_spec(pods, order, places), Role.RENDER)

    def ledger_job(self, name: str, output: str, arguments: Sequence[str], pages: Sequence[str] = ()) -> Object:
        command = ["python", "-m", "seedpod_operator.ledger_job", *_OUTCOME, in_pod(output), *arguments]
        spec = self._spec(light(self.pods), command, [output], {})
        if pages:
            sources = [{"configMap": {"name": page}} for page in pages]
            spec["volumes"].append({"name": "ledger", "projected": {"sources": sources}})
            spec["containers"][0]["volumeMounts"].append({"name": "ledger", "mountPath": LEDGER_FOLDER})
        return self._workload(name, spec, Role.LEDGER)

    def _plain(self, template: str, name: str, selector: dict[str, str], port: int) -> Wanted:
        return Wanted(
            name, lambda: self.adopt(self.templates.render(template, selector=selector, port=port), name, selector)
        )

    def network(self, run: str) -> list[Wanted]:
        """What the pods of one run need to find each other, and to keep others out."""
        if self.pods.count == 1:
            return []
        selector = self.selector(Role.TRAIN, run)
        templates = ["network-policy", "peers"] if BACKENDS[self.backend].needs_service else ["network-policy"]
        return [self._plain(each, self.name(f"{run}-{each}"), selector, names.COLLECTIVE_PORT) for each in templates]

    def tensorboard(self, output: str) -> list[Wanted]:
        """The Deployment is named after its settings, so an edit replaces it."""
        selector, name = self.selector(Role.TENSORBOARD), self.name("tensorboard", self.digest)

        def deployment() -> Object:
            address = ["--host", "0.0.0.0", "--port", str(names.TENSORBOARD_PORT)]
            command = ["python", "-m", "seedpod", "tensorboard", in_pod(output), *address, "--wait"]
            spec = self._spec(light(self.pods, "100m", "2Gi"), command, [output], {})
            probe = {"tcpSocket": {"port": names.TENSORBOARD_PORT}, "periodSeconds": 3}
            spec["containers"][0] |= {"ports": [{"containerPort": names.TENSORBOARD_PORT}], "readinessProbe": probe}
            pod = self._template(spec | {"restartPolicy": "Always"}, selector, {})
            return self.adopt(self.templates.render("tensorboard", selector=selector, pod=pod), name, selector)

        service = self._plain("tensorboard-service", self.name("tensorboard"), selector, names.TENSORBOARD_PORT)
        return [Wanted(name, deployment), service]
