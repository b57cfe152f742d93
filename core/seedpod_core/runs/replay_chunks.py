"""The files that hold a run's replay buffers.

A replay buffer is too large to write whole at each checkpoint. It is stored as *replay chunks*, which never change and
which checkpoints share: each checkpoint adds chunks with the new experience, and its manifest lists all that it needs.
A chunk is named `replay/ATTEMPT-SERIAL-SHA256.npz`.
"""

import hashlib
import re
from collections.abc import Collection

from seedpod_core.store.base import Store

CHUNK_PATTERN = r"^replay/(\d{1,5})-(\d{1,9})-([0-9a-f]{64})\.npz$"
_CHUNK_NAME = re.compile(CHUNK_PATTERN)


def chunk_name(attempt: int, serial: int, data: bytes) -> str:
    return f"replay/{attempt:04d}-{serial:07d}-{hashlib.sha256(data).hexdigest()}.npz"


def read_chunk(store: Store, name: str) -> bytes:
    """Raises FileNotFoundError if the chunk is missing, and ValueError if it is damaged."""
    data = store.read(name)
    match = _CHUNK_NAME.fullmatch(name)
    if not match or hashlib.sha256(data).hexdigest() != match[3]:
        raise ValueError(f"{store.url}/{name} does not match its checksum")
    return data


def prune_chunks(store: Store, attempt: int, needed: Collection[str], keep_until: tuple[int, int]) -> None:
    """Delete the chunks that are not `needed`, and were written after the attempt and serial in `keep_until`.

    A later attempt's stay: they may be waiting for their manifest.
    """
    for name in store.names("replay/"):
        match = _CHUNK_NAME.fullmatch(name)
        if match and name not in needed:
            written_by = int(match[1])
            if written_by <= attempt and (written_by, int(match[2])) > keep_until:
                store.delete(name)
