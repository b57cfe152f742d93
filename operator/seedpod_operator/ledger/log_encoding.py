"""A ledger as lines of a pod's log, which is how the ledger job hands the one that it finds to the operator."""

import base64
import binascii
import zlib
from collections.abc import Iterable

from seedpod_core.planner import Entry, decode, encode

_LINE_PREFIX = "ledger "  # sets these lines apart from warnings in the same log


def entries_to_log(entries: list[Entry]) -> str:
    compressed = zlib.compress(encode(entries).encode())
    lines = base64.encodebytes(compressed).decode().splitlines(keepends=True)
    return "".join(_LINE_PREFIX + line for line in lines)


def entries_from_log(log: Iterable[str]) -> list[Entry] | None:
    """The entries in the log's lines, or None if they are not all there."""
    text = "".join(line.removeprefix(_LINE_PREFIX) for line in log if line.startswith(_LINE_PREFIX))
    try:
        return decode(zlib.decompress(base64.b64decode(text)).decode())
    except (binascii.Error, zlib.error):
        return None
