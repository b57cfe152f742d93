"""Finding the files of the Minari dataset that `demonstrations.data` names, and telling one dataset from another.

A name may be *pinned* to its content, as in `lab/push/expert-v0@sha256:HASH`. `seedpod submit` pins each name, and
stores the files under that hash in the study's output, where the pods find them.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seedpod_core.errors import InputError
from seedpod_core.store import open_store
from seedpod_core.store.base import require_safe_name

DATA_FOLDER = "data"
METADATA_FILE = "metadata.json"
ROOT_VARIABLE = "MINARI_DATASETS_PATH"

_PINNED = re.compile(r"(?P<name>.+)@sha256:(?P<digest>[0-9a-f]{64})")


def pinned(name: str, digest: str) -> str:
    return f"{name}@sha256:{digest}"


def split_pin(data: str) -> tuple[str, str | None]:
    """The dataset's name, and the hash that it is pinned to, if any."""
    match = _PINNED.fullmatch(data)
    return (match["name"], match["digest"]) if match else (data, None)


def stored_prefix(digest: str) -> str:
    """Where a dataset's files are stored in a study's output."""
    return f"demonstrations/{digest}/{DATA_FOLDER}/"


def datasets_root() -> Path:
    """Where Minari keeps datasets by their id. Its own function for this creates the folder, which a pod cannot."""
    return Path(os.environ.get(ROOT_VARIABLE) or "~/.minari/datasets").expanduser()


def find_dataset(name: str) -> Path:
    """The `data` folder of the dataset with this folder or id, on this machine."""
    folder = Path(os.path.expanduser(name)).absolute()
    by_id = datasets_root() / name
    for candidate in (folder / DATA_FOLDER, folder, by_id / DATA_FOLDER):
        if os.path.isfile(candidate / METADATA_FILE):
            return candidate
    places = " or ".join(dict.fromkeys([str(folder), str(by_id)]))
    raise InputError(
        f"demonstrations.data: there is no Minari dataset {name!r}: no {DATA_FOLDER}/{METADATA_FILE} is in {places}. "
        "Give the folder that `seedpod record` wrote, or the id of a dataset on this machine. Nothing is downloaded."
    )


def dataset_files(folder: Path) -> list[str]:
    """The files in a `data` folder, without hidden ones such as a file browser leaves."""
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    return sorted(name for name in names if "/." not in f"/{name}")


def folder_digest(folder: Path) -> str:
    """The SHA-256 of the names and contents of a `data` folder's files."""
    digest = hashlib.sha256()
    try:
        for name in dataset_files(folder):
            with (folder / name).open("rb") as file:
                digest.update(os.fsencode(name) + b"\0" + hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise InputError(f"demonstrations.data: cannot read {error.filename}: {error.strerror}.") from None
    return digest.hexdigest()


def dataset_digest(data: str) -> str:
    """The hash of the dataset that the setting `data` stands for."""
    name, digest = split_pin(data)
    return digest or folder_digest(find_dataset(name))


@contextmanager
def dataset_folder(data: str, run_url: str) -> Iterator[Path]:
    """The `data` folder that the setting stands for. A pinned one is first looked for in the run's study."""
    name, digest = split_pin(data)
    with tempfile.TemporaryDirectory(prefix="seedpod-demonstrations-") as scratch:
        is_fetched = digest is not None and _fetch_from_study(run_url, digest, Path(scratch))
        folder = Path(scratch) if is_fetched else find_dataset(name)
        if digest and folder_digest(folder) != digest:
            source = f"the copy of {name} in the study's output" if is_fetched else name
            raise InputError(
                f"demonstrations.data: {source} does not match its hash, {digest}. It has changed, or is incomplete. "
                "Restore it from a copy, or train a new run on the name without its hash."
            )
        yield folder


def _fetch_from_study(run_url: str, digest: str, folder: Path) -> bool:
    """Copy the dataset into `folder`, if the run is at OUTPUT/runs/NAME and OUTPUT holds it."""
    output_url, _, run_name = run_url.rstrip("/").rpartition("/runs/")
    if not output_url or "/" in run_name:
        return False
    output = open_store(output_url)
    prefix = stored_prefix(digest)
    names = output.names(prefix)
    for name in names:
        file = folder / require_safe_name(name.removeprefix(prefix))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(output.read(name))
    return bool(names)
