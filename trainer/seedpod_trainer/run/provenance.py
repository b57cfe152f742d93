"""What a run was made with: package versions, its demonstrations, and the source of the user's own code."""

import importlib.metadata
import platform
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from seedpod_core import __version__
from seedpod_core.datasets import dataset_digest
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.system.package_files import hash_of_files, package_files
from seedpod_trainer.system.plugins import user_code

DEMONSTRATIONS_HASH = "demonstrationsHash"
_PACKAGES = ("tensorflow", "tensorflow-cpu", "numpy", "gymnasium", "pybullet", "pybullet-envs-gymnasium", "pettingzoo")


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
    code = user_code(spec)
    if not code:
        return made_with
    files = package_files(code)
    commit = _commit(files[0].parent) if files else None
    return made_with | {"sourceHash": hash_of_files(files), "commit": commit}
