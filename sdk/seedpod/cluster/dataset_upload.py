"""Sending a study's demonstrations to its output, where the pods fetch them by their content hash."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from seedpod_core import datasets
from seedpod_core.code.archive import MEGABYTE, SIZE_LIMIT
from seedpod_core.errors import InputError
from seedpod_core.spec.pods import PodsSpec
from seedpod_core.spec.settings import canonical_key
from seedpod_core.spec.study import StudyResource
from seedpod_core.store import Store

_DATA_KEY = "demonstrations.data"


@dataclass(frozen=True)
class DatasetUpload:
    """A dataset's `data` folder on this machine, and its hash."""

    folder: Path
    digest: str

    def send(self, output: Store) -> None:
        """Files that are there already are not sent again."""
        prefix = datasets.stored_prefix(self.digest)
        stored = output.names(prefix)
        for name in datasets.dataset_files(self.folder):
            if prefix + name not in stored:
                output.write(prefix + name, (self.folder / name).read_bytes())


def pin_datasets(resource: StudyResource) -> tuple[StudyResource, list[DatasetUpload]]:
    """The study with the name of each dataset of this machine pinned to its content, and those datasets."""
    uploads = []

    def pin(data: Any) -> Any:
        if not isinstance(data, str) or _is_in_pods(data, resource.spec.pods):
            return data
        name, digest = datasets.split_pin(data)
        if digest:  # as read back from a cluster, by someone who need not have the files
            uploads.extend(_upload_if_present(name, digest))
            return data
        upload = _prepare(name)
        uploads.append(upload)
        return datasets.pinned(name, upload.digest)

    document = resource.given()
    demonstrations = document["spec"]["train"].get("demonstrations")
    if demonstrations:
        demonstrations["data"] = pin(demonstrations["data"])
    parameters = (document["spec"].get("search") or {}).get("parameters", {})
    for key, values in parameters.items():
        if canonical_key(key) == _DATA_KEY and isinstance(values, list):
            parameters[key] = [pin(value) for value in values]
    return (StudyResource.parse(document) if uploads else resource), uploads


def _is_in_pods(data: str, pods: PodsSpec) -> bool:
    """Whether it is a folder in a mounted volume, or an id under a root of datasets that the pods are given."""
    path = PurePosixPath(data)
    if path.is_absolute():
        return any(path.is_relative_to(volume.mount_path) for volume in pods.volumes)
    return datasets.ROOT_VARIABLE in pods.env and not Path(data).expanduser().is_dir()


def _upload_if_present(name: str, digest: str) -> list[DatasetUpload]:
    try:
        upload = _prepare(name)
    except InputError:
        return []
    return [upload] if upload.digest == digest else []


def _prepare(name: str) -> DatasetUpload:
    try:
        folder = datasets.find_dataset(name)
    except InputError as error:
        raise InputError(f"{error} For a dataset in the cluster, give its folder under one of pods.volumes.") from None
    size = sum((folder / file).stat().st_size for file in datasets.dataset_files(folder))
    if size > SIZE_LIMIT:
        raise InputError(
            f"{_DATA_KEY}: {name} has {size / MEGABYTE:,.0f} MB, and at most {SIZE_LIMIT // MEGABYTE} MB are sent with "
            "a study. Put it in a volume (pods.volumes), and give its folder there."
        )
    return DatasetUpload(folder, datasets.folder_digest(folder))
