"""What stores in the buckets of all clouds share: how objects are named, and how long a request may take."""

import mimetypes
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from seedpod_core.store.base import Store, require_safe_name

# The clients' own 60 s for a request would let one stalled connection use up a pod's whole grace period.
REQUEST_SECONDS = 6.0
SLOWEST_BYTES_PER_SECOND = 1_000_000
RETRY_SECONDS = 60.0
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 4.0


class BucketStore(Store):
    """Objects under one prefix of a bucket."""

    scheme: str

    def __init__(self, bucket: str, path: str) -> None:
        """`path` is the prefix without slashes at its ends, and is empty for the whole bucket."""
        self.url = f"{self.scheme}://{bucket}/{path}".rstrip("/")
        self._bucket = bucket
        self._prefix = f"{path}/" if path else ""

    def child(self, name: str) -> Self:
        return type(self)(self._bucket, self._key(name))

    def read_many(self, names: Sequence[str]) -> list[bytes]:
        with ThreadPoolExecutor(8) as pool:  # each client keeps ten connections
            return list(pool.map(self.read, names))

    def _key(self, name: str) -> str:
        return self._prefix + require_safe_name(name)


def content_type(name: str) -> str:
    """With its true type, a video plays in the browser. A compressed file gets none, so nothing unpacks it."""
    kind, encoding = mimetypes.guess_type(name)
    return kind if kind and not encoding else "application/octet-stream"
