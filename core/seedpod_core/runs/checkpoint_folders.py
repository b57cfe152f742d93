"""Sorts the files under `checkpoints/` into folders, and writes and deletes one folder in a way that a kill can cut.

A folder without a manifest is either what a kill left, or a good checkpoint whose manifest a person or a tool has lost.
To tell the two apart, a folder holds a *marker* for as long as it is being written or deleted. The marker lists the
folder's files, and nothing else in the folder is ever deleted.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from seedpod_core.policy.snapshot import SNAPSHOT_FILE
from seedpod_core.store.base import Store

MANIFEST = "manifest.json"
MARKER = "unfinished"
_FOLDER_NAME = re.compile(r"checkpoints/(?P<step>\d{1,15})-(?P<attempt>\d{1,5})-(?P<serial>\d{1,9})")


class FolderName(NamedTuple):
    """The parsed name of a checkpoint's folder. These sort by step, and then in the order of saving."""

    step: int
    attempt: int
    serial: int
    path: str


def parse_folder_name(path: str) -> FolderName | None:
    """None for a folder that seedpod did not name, such as a person's copy."""
    match = _FOLDER_NAME.fullmatch(path)
    if not match:
        return None
    return FolderName(int(match["step"]), int(match["attempt"]), int(match["serial"]), path)


def files_by_folder(names: Iterable[str]) -> dict[FolderName, set[str]]:
    """The checkpoint folders among a listing, in order, each with the names of its files."""
    folders = defaultdict(set)
    for name in names:
        path, _, file = name.rpartition("/")
        if folder := parse_folder_name(path):
            folders[folder].add(file)
    return dict(sorted(folders.items()))


def has_lost_its_manifest(files: set[str]) -> bool:
    """Whether a folder with these files looks like a checkpoint, has no manifest, and was not left by a kill."""
    return SNAPSHOT_FILE in files and not files & {MANIFEST, MARKER}


def write_folder(store: Store, path: str, files: Mapping[str, bytes], manifest: bytes) -> None:
    """The marker stays until `remove_marker`, so that whoever waits for the checkpoint need not wait for that too."""
    _write_marker(store, path, files)
    for name, data in files.items():
        store.write(f"{path}/{name}", data)
    store.write(f"{path}/{MANIFEST}", manifest)


def remove_marker(store: Store, path: str) -> None:
    store.delete(f"{path}/{MARKER}")


def delete_folder(store: Store, path: str, files: Iterable[str]) -> None:
    """The manifest goes before `files`, so that a kill in between leaves no folder that counts but lacks a file."""
    _write_marker(store, path, files)
    for name in (MANIFEST, *files, MARKER):
        store.delete(f"{path}/{name}")


def delete_unfinished_folder(store: Store, path: str, present: set[str]) -> None:
    """Finish off a folder that has a marker and no manifest. `present` is the files in it."""
    try:
        listed = store.read(f"{path}/{MARKER}").decode(errors="replace").split()
    except FileNotFoundError:  # another trainer came first
        return
    for name in (*present.intersection(listed), MARKER):
        store.delete(f"{path}/{name}")


def _write_marker(store: Store, path: str, files: Iterable[str]) -> None:
    store.write(f"{path}/{MARKER}", "".join(f"{name}\n" for name in files).encode())
