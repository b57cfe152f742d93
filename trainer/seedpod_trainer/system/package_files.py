"""The whole top-level modules and packages of the code that a run names, as they are on disk."""

import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterable
from importlib.machinery import PathFinder
from pathlib import Path

from seedpod_core.code.source_records import is_stored_copy
from seedpod_trainer.system.source_tracking import LoadedFile
from seedpod_trainer.system.user_files import OWN_PACKAGES, FileContent, is_user_file


def _top_level_names(code: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name.partition(":")[0].partition(".")[0] for name in code))


def _files_of(top_level_name: str) -> list[Path]:
    """The files of a module or package, found without running it."""
    if not top_level_name or top_level_name == "__main__":  # a script or notebook is not on the import path
        return []
    try:
        found = PathFinder.find_spec(top_level_name, [os.getcwd(), *sys.path])
        found = found or importlib.util.find_spec(top_level_name)
    except ValueError:  # a module that was made in memory
        return []
    if found and found.submodule_search_locations:
        files = (file for folder in found.submodule_search_locations for file in Path(folder).rglob("*.py"))
        return sorted(file for file in files if file.is_file() and not is_stored_copy(file))
    return [Path(found.origin)] if found and found.origin and os.path.isfile(found.origin) else []


def package_files(code: Iterable[str]) -> list[Path]:
    """Every Python file under the top-level names of `code`, each a `module:Name`."""
    return [file for name in _top_level_names(code) for file in _files_of(name)]


def hash_of_files(files: Iterable[Path]) -> str:
    """The `sourceHash` of an attempt. Stored runs are compared with it, so it must always be computed this way."""
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


def installed_packages(code: Iterable[str]) -> list[LoadedFile]:
    """Each installed package that `code` names, as if it were one file, so that installing another version shows."""
    packages = []
    for name in _top_level_names(code):
        files = [] if name in OWN_PACKAGES else _files_of(name)
        if files and not is_user_file(str(files[0])):
            content = FileContent(hash_of_files(files), None)
            packages.append(LoadedFile(f"{name} (installed)", str(files[0]), content))
    return packages
