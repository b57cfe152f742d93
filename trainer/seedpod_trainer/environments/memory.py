"""Refusing more environments than can fit in memory, before most of them are made."""

import mmap
import sys
from pathlib import Path

from seedpod_core.quota import require_memory

WALKER_BYTES = 25 * 2**20  # less than the smallest walker's physics client takes
_NOISE_BYTES = 8 * 2**20  # growth that may have nothing to do with the copies


def require_room(copies: int, bytes_each: int) -> None:
    require_memory(copies * bytes_each, "environment.count", f"{copies:,} copies of the environment")


class CopySizeGauge:
    """Measures how the process grows while it makes its share of the `copies` that this machine is to hold."""

    def __init__(self, copies: int) -> None:
        self._copies = copies
        self._earlier_bytes = 0

    def check(self, made: int) -> None:
        """Call it after each copy. It measures whenever their number has doubled, from 2: the first loads libraries."""
        if made < 2 or made.bit_count() != 1 or sys.platform != "linux":
            return
        resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
        resident_bytes = resident_pages * mmap.PAGESIZE
        if made > 2:
            growth = resident_bytes - self._earlier_bytes - _NOISE_BYTES
            require_room(self._copies, growth // (made // 2))
        self._earlier_bytes = resident_bytes
