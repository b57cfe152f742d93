"""A Study or a Render as the owner of other objects, its children."""

from collections.abc import Mapping
from dataclasses import dataclass

from seedpod_operator.builders import names
from seedpod_operator.builders.names import Role
from seedpod_operator.kube.kinds import STUDY
from seedpod_operator.kube.objects import Object


@dataclass(frozen=True)
class Owner:
    """Names and labels the children of `resource`. In a preview, that has no uid and may have no namespace."""

    resource: Object

    @property
    def name(self) -> str:
        return self.resource["metadata"]["name"]

    @property
    def namespace(self) -> str:
        return self.resource["metadata"].get("namespace") or ""

    @property
    def uid(self) -> str:
        return self.resource["metadata"].get("uid", "")

    def child_name(self, purpose: str, *identity: object, longest: int = names.LONGEST_CHILD_NAME) -> str:
        return names.child_name(self.name, self.uid, purpose, *identity, longest=longest)

    def labels(self, role: Role, run: str | None = None) -> dict[str, str]:
        """The labels that select the children in that role, or only those of one run."""
        name_key = names.STUDY if self.resource["kind"] == STUDY.name else names.RENDER
        labels = {name_key: names.label_value(self.name)}
        if self.uid:
            labels[names.OWNER] = self.uid
        labels[names.ROLE] = str(role)
        if run:
            labels[names.RUN] = names.label_value(run)
        return labels

    def adopt(
        self, manifest: Object, name: str, labels: Mapping[str, str], annotations: Mapping[str, str] = {}
    ) -> Object:
        """The manifest as a child, with all that the operator finds it by, whatever its template said."""
        metadata = dict(manifest.get("metadata") or {})
        metadata["name"] = name
        metadata["labels"] = {**(metadata.get("labels") or {}), **labels, **names.MANAGED}
        all_annotations = {**(metadata.get("annotations") or {}), **annotations}
        if all_annotations:
            metadata["annotations"] = all_annotations
        if self.namespace:
            metadata["namespace"] = self.namespace
        if self.uid:
            metadata["ownerReferences"] = [self._reference()]

        head = {"apiVersion": manifest.get("apiVersion"), "kind": manifest.get("kind"), "metadata": metadata}
        body = {key: value for key, value in manifest.items() if key not in head}
        return head | body

    def _reference(self) -> Object:
        return {
            "apiVersion": self.resource["apiVersion"],
            "kind": self.resource["kind"],
            "controller": True,
            "name": self.name,
            "uid": self.uid,
        }
