"""Named arrays and a JSON header in one npz file, with no pickle."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from seedpod_core.policy.observations import Arrays

_HEADER = "header.json"


def pack(header: Any, arrays: Arrays) -> bytes:
    """The same header and arrays always give the same bytes."""
    buffer = io.BytesIO()
    encoded_header = np.frombuffer(json.dumps(header).encode(), np.uint8)
    # Not `np.savez`, which cannot be told to refuse pickles before NumPy 2.2.
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in {_HEADER: encoded_header, **arrays}.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
    return buffer.getvalue()


def unpack(data: bytes) -> tuple[Any, Arrays]:
    """The header and the arrays that `pack` was given."""
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop(_HEADER).tobytes())
    return header, arrays


def add_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays, each named `prefix/NAME`, so that several groups can share one archive."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def strip_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """Only the arrays named `prefix/NAME`, each under its NAME. The inverse of `add_prefix`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}
