"""A connection to one namespace of a cluster, and the lookups that most commands begin with."""

import os
import re
from dataclasses import dataclass

from seedpod_core.errors import InputError
from seedpod_core.spec.pods import PodsSpec
from seedpod_core.spec.suggestions import closest
from seedpod_operator.client import POD, STUDY, Api, ApiError, Object, names

NOT_INSTALLED = "seedpod is not installed on this cluster. Ask an administrator to run `make deploy` (docs/install.md)."


@dataclass(frozen=True)
class Connection:
    """An API client, and the namespace that a command works in."""

    api: Api
    namespace: str

    @property
    def server(self) -> str:
        """The URL of the API server."""
        return self.api.client.configuration.host

    def study(self, name: str) -> Object:
        """The Study, or an InputError that says what is there instead."""
        if not name.strip():
            raise InputError("Give a study's name. `seedpod status` lists them.")
        if study := self.api.get(STUDY, self.namespace, name):
            return study
        known = [study["metadata"]["name"] for study in self.studies()]
        meant = closest(name, known, cutoff=0.6)
        hint = f"Did you mean {meant}?" if meant else "`seedpod status` lists them, and --namespace picks another."
        raise InputError(f"There is no study {name!r} in the namespace {self.namespace}. {hint}")

    def studies(self) -> list[Object]:
        """Every Study in the namespace."""
        try:
            return self.api.list(STUDY, self.namespace)
        except ApiError as error:
            if error.status == 404:
                raise InputError(NOT_INSTALLED) from None
            raise

    def pods(self, owner: Object, role: names.Role) -> list[Object]:
        """The owner's pods in that role, oldest first. Those of a deleted study of the same name are not among them."""
        pods = self.api.list(POD, self.namespace, {names.OWNER: owner["metadata"]["uid"], names.ROLE: role})
        return sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])


def connect(namespace: str | None = None, context: str | None = None) -> Connection:
    """Read the configuration. Nothing is sent yet."""
    api = Api.connect(context=context)
    namespace = namespace or os.environ.get("SEEDPOD_NAMESPACE") or api.namespace
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", namespace):
        raise InputError(f"namespace: {namespace!r} is not a name. Use lower-case letters, digits and '-'.")
    return Connection(api, namespace)


def pod_settings(study: Object) -> PodsSpec:
    """A study's `pods`, or the defaults if they are wrong: its results must stay reachable all the same."""
    try:
        return PodsSpec.parse(study["spec"].get("pods", {}))
    except InputError:
        return PodsSpec()
