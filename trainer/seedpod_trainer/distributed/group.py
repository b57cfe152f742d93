"""The pods of one run, and the three things that they do together: sum, gather and broadcast."""

import numpy as np


class Group:
    """A group of one process, and the interface of a larger one, whose members must make the same calls in order."""

    rank = 0
    size = 1

    @property
    def is_chief(self) -> bool:
        return self.rank == 0

    def sum(self, array: np.ndarray) -> np.ndarray:
        """The sum of the members' arrays, the same to the last bit on each."""
        return array

    def gather(self, payload: bytes) -> list[bytes]:
        """On the chief, each member's payload by rank. Elsewhere, nothing."""
        return [payload]

    def broadcast(self, payload: bytes) -> bytes:
        """The chief's payload."""
        return payload

    def take_traffic(self) -> dict[str, float]:
        """The calls, bytes and seconds of each operation since this was last asked."""
        return {}

    def close(self) -> None:
        """Wait until all members have finished, so that none mistakes another's exit for a lost peer."""
