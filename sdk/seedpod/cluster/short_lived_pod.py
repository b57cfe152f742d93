"""A pod that does one small thing for the client, and is then deleted."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Self

from seedpod.cluster.connection import Connection
from seedpod.cluster.installation import find_operator
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.spec.pods import PodsSpec
from seedpod_operator.client import (
    DEFAULT_USER,
    POD,
    ApiError,
    Object,
    Reason,
    all_about,
    container_state,
    diagnose_pod,
    has_started,
    light,
    names,
    pod_spec,
    seconds_of,
)

_ROLE = "errand"
_START_SECONDS = 600  # a new node and a first pull of the image take minutes
# Waiting does not mend these. The grace is for a registry's hiccup.
_LASTING = (Reason.IMAGE_PULL, Reason.MISSING_SECRET, Reason.MISSING_CLAIM, Reason.BAD_CONTAINER)
_GRACE_SECONDS = 15
_BINDING_SECONDS = 180  # Kubernetes looks at a waiting claim only every 15 s, and a new disk may have to be made


def _image_and_user(connection: Connection, pods: PodsSpec, as_trainer: bool) -> tuple[str, int | None]:
    operator = find_operator(connection)
    image = operator and (operator.settings.trainer_image if as_trainer else operator.image)
    image = pods.image or os.environ.get("SEEDPOD_IMAGE") or image
    if not image:
        raise InputError(
            f"No operator that serves the namespace {connection.namespace} is visible, so the image for a short-lived "
            "pod is unknown. Run `seedpod doctor`, or set SEEDPOD_IMAGE to the trainer's or the operator's image."
        )
    return image, operator.settings.run_as_user if operator else DEFAULT_USER


class Errand:
    """A pod with the placement, user and credentials of a study's pods."""

    def __init__(self, connection: Connection, name: str) -> None:
        self.connection = connection
        self.name = name

    @classmethod
    def start(
        cls,
        connection: Connection,
        purpose: str,
        pods: PodsSpec,
        command: Sequence[str],
        place: str,
        as_trainer: bool = False,
    ) -> Self:
        """Create the pod. Unless `pods` names an image, it runs the operator's small one, or the trainer's."""
        image, user = _image_and_user(connection, pods, as_trainer)
        spec = pod_spec(light(pods), image, command, [place], user=user) | {"terminationGracePeriodSeconds": 1}
        metadata = {
            "generateName": f"seedpod-{purpose}-",
            "namespace": connection.namespace,
            "labels": {names.ROLE: _ROLE, "sidecar.istio.io/inject": "false"},
        }
        _sweep(connection)
        pod = connection.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        return cls(connection, pod["metadata"]["name"])

    def state(self) -> Object | None:
        return self.connection.api.get(POD, self.connection.namespace, self.name)

    def wait_until_started(self) -> None:
        self._wait(has_started)

    def result(self) -> Object:
        """Wait for the end, and return the container's `exitCode` and `message`."""
        pod = self._wait(lambda pod: container_state(pod, "terminated") is not None)
        return container_state(pod, "terminated") or {}

    def delete(self) -> None:
        with suppress(ApiError):  # it ends by itself, and the next errand sweeps it up
            self.connection.api.delete(POD, self.connection.namespace, self.name)

    def _wait(self, is_reached: Callable[[Object], bool]) -> Object:
        began = time.monotonic()
        while (pod := self.state()) and not is_reached(pod):
            if pod["status"].get("phase") == "Failed":
                raise SeedpodError(f"The pod {self.name} failed: {pod['status'].get('message', 'no cause is given')}")
            waited = time.monotonic() - began
            if waited > _GRACE_SECONDS:
                self._give_up_if_stuck(pod, waited)
            time.sleep(min(0.1 + waited / 20, 2))
        if pod is None:
            raise SeedpodError(f"The pod {self.name} was deleted before it had done its work. Try again.")
        return pod

    def _give_up_if_stuck(self, pod: Object, waited: float) -> None:
        problem = diagnose_pod(pod, time.time(), lambda pod: all_about(self.connection.api, pod))
        may_yet_bind = problem.is_unbound_claim and waited < _BINDING_SECONDS
        if problem.reason in _LASTING and not may_yet_bind:
            raise InputError(f"The pod {self.name} cannot start: {problem.message}")
        if waited > _START_SECONDS:
            cause = "It does not finish." if has_started(pod) else problem.message
            raise SeedpodError(f"Gave up on the pod {self.name} after {_START_SECONDS // 60} minutes. {cause}")


def _sweep(connection: Connection) -> None:
    """Delete the ended pods of clients that were killed. A recent one may still be read by its client."""
    for pod in connection.api.list(POD, connection.namespace, {names.ROLE: _ROLE}):
        ended = container_state(pod, "terminated")
        if ended and seconds_of(ended.get("finishedAt") or pod["metadata"]["creationTimestamp"]) < time.time() - 60:
            Errand(connection, pod["metadata"]["name"]).delete()
