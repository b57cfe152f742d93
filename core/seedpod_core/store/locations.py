"""Opening the store at a location: a folder's path or a URL, as a user types it."""

import os
import re
from collections.abc import Callable

from seedpod_core.errors import InputError
from seedpod_core.store.base import Store
from seedpod_core.store.folder import FolderStore
from seedpod_core.store.schemes import SCHEMES, scheme_of

Location = str | os.PathLike[str] | Store

# One slash is accepted because pathlib makes gs:/bucket of gs://bucket.
_URL = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+]+)://?(?P<rest>.*)", re.DOTALL)

_registered_openers: dict[str, Callable[[str], Store]] = {}


def register_scheme(scheme: str, opener: Callable[[str], Store]) -> None:
    """Have `opener` open every `scheme://...`, where core cannot do so itself. It is given the whole URL."""
    _registered_openers[scheme] = opener


def open_store(location: Location) -> Store:
    """The store at a folder's path or a URL. Nothing is read or created yet."""
    if isinstance(location, Store):
        return location
    text = os.fspath(location)
    if not text.strip() or "\0" in text:
        raise InputError(f"{text!r} is not a place. {_advice()}")
    match = _URL.fullmatch(text)
    if not match:
        return FolderStore(text)

    scheme_name = match["scheme"].lower()
    url = f"{scheme_name}://{match['rest']}"
    if scheme_name in _registered_openers:
        return _registered_openers[scheme_name](url)
    scheme = scheme_of(url)
    if scheme is None or scheme.namespaced:
        raise InputError(f"{text}: {scheme_name}:// cannot be opened here. {_advice()}")
    return scheme.open(url)


def _advice() -> str:
    """Lists the locations that any process can open, with or without a cluster."""
    forms = [scheme.url_form.lower() for scheme in SCHEMES if not scheme.namespaced]
    return f"Give a folder, {' or '.join(forms)}."
