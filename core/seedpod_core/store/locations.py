"""From what a user types to a place."""

import os
import re
from collections.abc import Callable

from seedpod_core.errors import InputError
from seedpod_core.store.base import Store
from seedpod_core.store.folder import FolderStore

Location = str | os.PathLike[str] | Store

# One slash is accepted because pathlib makes gs:/bucket of gs://bucket.
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+]+)://?(.*)", re.DOTALL)


def _open_bucket(url: str) -> Store:
    from seedpod_core.store.gcs import GcsStore  # Google's client is slow to import

    return GcsStore(url)


_OPENERS: dict[str, Callable[[str], Store]] = {"gs": _open_bucket}


def register_scheme(scheme: str, opener: Callable[[str], Store]) -> None:
    """Have `opener` open every `scheme://...`. It is given the whole URL."""
    _OPENERS[scheme] = opener


def open_store(location: Location) -> Store:
    """The place at a folder's path or a URL. Nothing is read or created yet."""
    if isinstance(location, Store):
        return location
    text = os.fspath(location)
    if not text.strip() or "\0" in text:
        raise InputError(f"{text!r} is not a place. Give a folder or gs://bucket/prefix.")
    if not (url := _URL.fullmatch(text)):
        return FolderStore(text)
    scheme = url[1].lower()
    if scheme not in _OPENERS:
        raise InputError(f"{text}: {scheme}:// cannot be opened here. Give a folder or gs://bucket/prefix.")
    return _OPENERS[scheme](f"{scheme}://{url[2]}")
