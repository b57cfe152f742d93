"""Stores: trees of files in a folder, a bucket or a volume claim.

`base` has the interface, which `folder`, `gcs` and `s3` implement. `schemes` knows what is special to each kind of URL.
"""

from seedpod_core.store.base import Store, UnavailableError
from seedpod_core.store.locations import Location, open_store, register_scheme

# The doctor's probe pod imports this name, and its client and its image may be of different releases.
open_place = open_store

__all__ = ["Location", "Store", "UnavailableError", "open_store", "register_scheme"]
