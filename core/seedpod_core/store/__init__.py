"""Stores: trees of files in a folder, a bucket or a volume claim."""

from seedpod_core.store.base import Place, UnavailableError
from seedpod_core.store.locations import Location, open_place, register_scheme

__all__ = ["Location", "Place", "UnavailableError", "open_place", "register_scheme"]
