"""What a run was made with: package versions, its demonstrations, and the source of the user's own code."""

import hashlib
import importlib.metadata
import importlib.util
import os
import platform
import subprocess
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from seedpod_core import __version__
from seedpod_core.datasets import dataset_digest
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.system.plugins import named_code

DEMONSTRATIONS_HASH = "demonstrationsHash"
_PACKAGES = ("tensorflow", "tensorflow-cpu", "numpy", "gymnasium", "pybullet", "pybullet-envs-gymnasium", "pettingzoo")


def _sources(name: str) -> list[Path]:
    """The files of the top-level module or package in `name`, found without running it."""
    top = name.partition(":")[0].partition(".")[0]
    found = PathFinder.find_spec(top, [os.getcwd(), *sys.path]) or importlib.util.find_spec(top)
    if found and found.submodule_search_locations:
        return sorted(file for folder in found.submodule_search_locations for file in Path(folder).rglob("*.py"))
    return [Path(found.origin)] if found and found.has_location and found.origin else []


def _commit(folder: Path) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "-C", str(folder), "rev-parse", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True, timeout=10, check=True).stdout.strip()
    return None


def provenance(spec: TrainSpec) -> dict[str, Any]:
    versions = {"seedpod": __version__, "python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    made_with: dict[str, Any] = {"versions": versions}
    if spec.demonstrations:
        made_with[DEMONSTRATIONS_HASH] = dataset_digest(spec.demonstrations.data)
    files = list(dict.fromkeys(file for name in named_code(spec) for file in _sources(name)))
    if not files:
        return made_with
    digest = hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()
    return made_with | {"sourceHash": digest, "commit": _commit(files[0].parent)}
