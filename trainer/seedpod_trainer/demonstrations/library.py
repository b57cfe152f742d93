"""Importing Minari, which is an extra."""

from importlib import import_module
from typing import Any

from seedpod_core.errors import InputError


def import_minari() -> Any:
    try:
        import_module("h5py")  # Minari would only miss it half-way through its work
        return import_module("minari")
    except ImportError as error:
        raise InputError(
            f"Demonstrations need Minari, and {error.name} is not installed. "
            "In seedpod's folder, run: pip install '.[minari]'"
        ) from None
