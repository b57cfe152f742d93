"""The manifests of a Study's or a Render's children. Nothing here needs a cluster."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from seedpod_core.orders import RenderOrder, SegmentOrder
from seedpod_core.spec.pods import PodsSpec
from seedpod_operator.backends.base import Backend
from seedpod_operator.backends.registry import BUILT_IN_BACKEND
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Role
from seedpod_operator.builders.owner import Owner
from seedpod_operator.builders.pod_builder import PodBuilder
from seedpod_operator.builders.settings import Settings
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.objects import Object


@dataclass(frozen=True)
class DesiredChild:
    """A child that should exist. Its manifest is built only if it does not."""

    name: str
    build: Callable[[], Object]
    after_pods: Mapping[str, str] | None = None
    """Labels of pods that must have ended first."""
    runs: Sequence[str] = ()
    """The runs that it trains. Their earlier pods must have ended first, so that it finds their last checkpoints."""
    needs: Sequence[str] = ()
    """Names of children without which it must not run."""


class ChildBuilder:
    """Makes the children of one owner. `backend` is for training: all else is one pod, which any cluster can run."""

    def __init__(
        self, owner: Owner, pods: PodsSpec, settings: Settings, templates: Templates, backend: Backend
    ) -> None:
        self.owner = owner
        self.pods = pods
        self.backend = backend
        self._settings = settings
        self._templates = templates
        self._pod_builder = PodBuilder(pods, settings, templates)

    @cached_property
    def settings_digest(self) -> str:
        """Changes when an edit calls for other pods."""
        return names.digest(json.dumps(self.pods.given(), sort_keys=True), self._settings.trainer_image)

    @property
    def tensorboard_service_name(self) -> str:
        return self.owner.child_name("tensorboard")

    def training_workload_name(self, purpose: str) -> str:
        return self.owner.child_name(purpose, longest=self.backend.longest_name)

    def training_workload(self, name: str, run: str, order: SegmentOrder, output: str) -> Object:
        spec = self._pod_builder.training_spec(order, output, self.backend.port_name)
        labels = self.owner.labels(Role.TRAIN, run) | {names.WORKLOAD: name}
        annotations = {names.RUN: run}
        pod = self._pod_builder.pod_template(spec, labels, annotations)
        has_service = self.pods.count > 1 and self.backend.needs_service
        service = self._network_name(run, "peers") if has_service else None
        manifest = self.backend.manifest(self._templates, name, pod, self.pods.count, service)
        return self._adopt_workload(manifest, name, self.pods.count, labels, annotations)

    def pack_workload(self, name: str, orders: Mapping[str, SegmentOrder], output: str) -> Object:
        """One pod for the orders of several runs."""
        spec = self._pod_builder.pack_spec(list(orders.values()), output, self.backend.port_name)
        labels = self.owner.labels(Role.TRAIN) | {names.WORKLOAD: name}
        annotations = {names.PACK: json.dumps(list(orders))}
        pod = self._pod_builder.pod_template(spec, labels, annotations)
        manifest = self.backend.manifest(self._templates, name, pod, count=1, service=None)
        return self._adopt_workload(manifest, name, 1, labels, annotations)

    def render_workload(self, name: str, order: RenderOrder, stores: Sequence[str]) -> Object:
        spec = self._pod_builder.render_spec(order, stores)
        return self._one_pod_workload(name, spec, Role.RENDER)

    def ledger_workload(
        self, name: str, output: str, arguments: Sequence[str], pages: Sequence[str], inputs: Sequence[str] = ()
    ) -> Object:
        spec = self._pod_builder.ledger_spec(output, arguments, pages, inputs)
        return self._one_pod_workload(name, spec, Role.LEDGER)

    def network(self, run: str) -> list[DesiredChild]:
        """What the pods of one run need to find each other, and to keep others out."""
        if self.pods.count == 1:
            return []
        templates = ["network-policy"]
        if self.backend.needs_service:
            templates.append("peers")
        selector = self.owner.labels(Role.TRAIN, run)
        return [
            self._port_child(template, self._network_name(run, template), selector, names.COLLECTIVE_PORT)
            for template in templates
        ]

    def tensorboard(self, output: str) -> list[DesiredChild]:
        """A Deployment and its Service. The Deployment is named after its settings, so an edit replaces it."""
        selector = self.owner.labels(Role.TENSORBOARD)
        name = self.owner.child_name("tensorboard", self.settings_digest)

        def build_deployment() -> Object:
            spec = self._pod_builder.tensorboard_spec(output)
            pod = self._pod_builder.pod_template(spec, selector, {})
            manifest = self._templates.render("tensorboard", selector=selector, pod=pod)
            return self.owner.adopt(manifest, name, selector)

        service_name = self.tensorboard_service_name
        service = self._port_child("tensorboard-service", service_name, selector, names.TENSORBOARD_PORT)
        return [DesiredChild(name, build_deployment), service]

    def _network_name(self, run: str, template: str) -> str:
        return self.owner.child_name(f"{run}-{template}")

    def _port_child(self, template: str, name: str, selector: dict[str, str], port: int) -> DesiredChild:
        """A Service or a NetworkPolicy for one port of the selected pods."""

        def build() -> Object:
            manifest = self._templates.render(template, selector=selector, port=port)
            return self.owner.adopt(manifest, name, selector)

        return DesiredChild(name, build)

    def _one_pod_workload(self, name: str, spec: Object, role: Role) -> Object:
        labels = self.owner.labels(role) | {names.WORKLOAD: name}
        pod = self._pod_builder.pod_template(spec, labels, {})
        manifest = BUILT_IN_BACKEND.manifest(self._templates, name, pod, count=1, service=None)
        return self._adopt_workload(manifest, name, 1, labels, {})

    def _adopt_workload(
        self, manifest: Object, name: str, count: int, labels: dict[str, str], annotations: dict[str, str]
    ) -> Object:
        labels = self.pods.labels | labels
        annotations = self.pods.annotations | annotations
        annotations[names.POD_COUNT] = str(count)
        annotations[names.SETTINGS_DIGEST] = self.settings_digest
        return self.owner.adopt(manifest, name, labels, annotations)
