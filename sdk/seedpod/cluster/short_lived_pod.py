"""A pod that runs one command for the client, and is then deleted: a transfer pod, or the doctor's probe."""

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
    container_state,
    diagnose_pod,
    events_about,
    has_started,
    names,
    parse_timestamp,
    pod_spec,
    small_pod_settings,
)

_ROLE = "errand"  # the label by which clients of every release find each other's leftover pods
_START_SECONDS = 600  # a new node and a first pull of the image take minutes
# Waiting does not fix these, once the grace period for a registry's brief failure is over.
_PERMANENT_REASONS = (Reason.IMAGE_PULL, Reason.MISSING_SECRET, Reason.MISSING_CLAIM, Reason.BAD_CONTAINER)
_GRACE_SECONDS = 15
_LEFTOVER_SECONDS = 60
_BINDING_SECONDS = 180  # Kubernetes looks at a waiting claim only every 15 s, and a new disk may have to be made


def _image_and_user(connection: Connection, pods: PodsSpec, use_trainer_image: bool) -> tuple[str, int | None]:
    operator = find_operator(connection)
    image = pods.image or os.environ.get("SEEDPOD_IMAGE")
    if not image and operator:
        image = operator.settings.trainer_image if use_trainer_image else operator.image
    if not image:
        raise InputError(
            f"No operator that serves the namespace {connection.namespace} is visible, so the image for a short-lived "
            "pod is unknown. Run `seedpod doctor`, or set SEEDPOD_IMAGE to the trainer's or the operator's image."
        )
    user = operator.settings.run_as_user if operator else DEFAULT_USER
    return image, user


class ShortLivedPod:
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
        store_url: str,
        use_trainer_image: bool = False,
    ) -> Self:
        """Create the pod, with access to the store at `store_url`.

        Unless `pods` names an image, it runs the operator's small one, or with `use_trainer_image`, the trainer's.
        """
        image, user = _image_and_user(connection, pods, use_trainer_image)
        spec = pod_spec(small_pod_settings(pods), image, command, [store_url], user=user)
        spec["terminationGracePeriodSeconds"] = 1
        metadata = {
            "generateName": f"seedpod-{purpose}-",
            "namespace": connection.namespace,
            "labels": {names.ROLE: _ROLE, "sidecar.istio.io/inject": "false"},
        }
        _delete_leftover_pods(connection)
        pod = connection.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        return cls(connection, pod["metadata"]["name"])

    def fetch(self) -> Object | None:
        """The pod as it is now, or None if it has gone."""
        return self.connection.api.get(POD, self.connection.namespace, self.name)

    def wait_until_started(self) -> None:
        self._wait_until(has_started)

    def wait_for_exit(self) -> Object:
        """Wait for the end, and return the container's `exitCode` and `message`."""
        pod = self._wait_until(lambda pod: container_state(pod, "terminated") is not None)
        return container_state(pod, "terminated") or {}

    def delete(self) -> None:
        with suppress(ApiError):  # it ends by itself, and the next client deletes it
            self.connection.api.delete(POD, self.connection.namespace, self.name)

    def _wait_until(self, is_reached: Callable[[Object], bool]) -> Object:
        started_at = time.monotonic()
        while True:
            pod = self.fetch()
            if pod is None:
                raise SeedpodError(f"The pod {self.name} was deleted before it had done its work. Try again.")
            if is_reached(pod):
                return pod
            if pod["status"].get("phase") == "Failed":
                raise SeedpodError(f"The pod {self.name} failed: {pod['status'].get('message', 'no cause is given')}")
            waited = time.monotonic() - started_at
            if waited > _GRACE_SECONDS:
                self._give_up_if_stuck(pod, waited)
            time.sleep(min(0.1 + waited / 20, 2))

    def _give_up_if_stuck(self, pod: Object, waited: float) -> None:
        problem = diagnose_pod(pod, time.time(), lambda pod: events_about(self.connection.api, pod))
        may_yet_bind = problem.is_unbound_claim and waited < _BINDING_SECONDS
        if problem.reason in _PERMANENT_REASONS and not may_yet_bind:
            raise InputError(f"The pod {self.name} cannot start: {problem.message}")
        if waited > _START_SECONDS:
            cause = "It does not finish." if has_started(pod) else problem.message
            raise SeedpodError(f"Gave up on the pod {self.name} after {_START_SECONDS // 60} minutes. {cause}")


def _delete_leftover_pods(connection: Connection) -> None:
    """Delete the ended pods of clients that were killed. A recent one may still be read by its client."""
    for pod in connection.api.list(POD, connection.namespace, {names.ROLE: _ROLE}):
        termination = container_state(pod, "terminated")
        if not termination:
            continue
        ended_at = parse_timestamp(termination.get("finishedAt") or pod["metadata"]["creationTimestamp"])
        if ended_at < time.time() - _LEFTOVER_SECONDS:
            ShortLivedPod(connection, pod["metadata"]["name"]).delete()
