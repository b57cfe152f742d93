"""Give back memory that a C library filled with zeros and may never use.

Each physics client clears some 18 MB of message buffers, of which stepping touches a few kilobytes. A private page that
is handed back to Linux reads as zeros again, so releasing pages of zeros changes nothing but the resident size.
"""

import ctypes
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_BLOCK = 2**17


@contextmanager
def zero_pages_released() -> Iterator[None]:
    """Release the blocks of zeros in the memory that the body maps."""
    if not _is_only_thread():
        yield
        return
    before = _private_ranges()
    yield
    if _is_only_thread():
        _release([piece for start, end in _private_ranges() for piece in _outside(start, end, before)])


def _is_only_thread() -> bool:
    """Another thread could write to a page between the check and the release."""
    return sys.platform == "linux" and os.path.isdir("/proc/self/task") and len(os.listdir("/proc/self/task")) == 1


def _private_ranges() -> list[tuple[int, int]]:
    """The writable address ranges that no file backs, in order."""
    with open("/proc/self/maps", "rb") as lines:
        rows = [line.split() for line in lines]
    bounds = (row[0].split(b"-") for row in rows if row[1] == b"rw-p" and row[5:] in ([], [b"[heap]"]))
    return [(int(start, 16), int(end, 16)) for start, end in bounds]


def _outside(start: int, end: int, ranges: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    for low, high in [*ranges, (end, end)]:
        if min(low, end) > start:
            yield start, min(low, end)
        start = max(start, high)


def _release(ranges: list[tuple[int, int]]) -> None:
    libc = ctypes.CDLL(None)
    libc.madvise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
    zeros, block = bytes(_BLOCK), bytearray(_BLOCK)
    # Reading through the kernel fails cleanly where the allocator has unmapped something since.
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        for start, end in ranges:
            follows_zeros = False
            for address in range(start, end - _BLOCK + 1, _BLOCK):
                memory.seek(address)
                is_zeros = memory.readinto(block) == _BLOCK and block == zeros
                # The first block of a run stays: this loop's own small allocations may land at the start of one.
                if is_zeros and follows_zeros:
                    libc.madvise(address, _BLOCK, mmap.MADV_DONTNEED)
                follows_zeros = is_zeros
