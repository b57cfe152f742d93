"""Writes a file that the user has named: a video, an export or a report."""

import os
from pathlib import Path

from seedpod_core.errors import InputError


def write_file(file: str | os.PathLike[str], data: bytes) -> Path:
    """Create or replace the file, and the folders that lead to it."""
    path = Path(file).expanduser()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Choose another place for it.") from None
    return path
