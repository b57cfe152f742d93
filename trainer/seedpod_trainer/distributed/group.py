"""The pods of one run, and the three things that they do together. One process is the trivial case."""

import json
import os
from collections.abc import Callable

import numpy as np

from seedpod_core.errors import InputError
from seedpod_trainer.system.stopping import StopRequest


class Group:
    """A group of one. Every member of a larger one must make the same calls in the same order."""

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
        """Wait until all have finished, so that none takes another's exit for a loss."""


def join_group(stop: StopRequest, heartbeat: Callable[[], None]) -> Group:
    """The group that `TF_CONFIG` describes."""
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        tasks = [(job, index) for job in ("chief", "worker") for index, _ in enumerate(config["cluster"].get(job, []))]
        rank = tasks.index((config["task"]["type"], config["task"]["index"]))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        if os.environ.get("TF_CONFIG", "").strip() in ("", "{}"):
            return Group()
        raise InputError(f"TF_CONFIG must name this task among a cluster's chief and workers: {error!r}") from None
    if len(tasks) == 1:
        return Group()
    from seedpod_trainer.distributed.collectives import CollectiveGroup  # brings in TensorFlow

    return CollectiveGroup(rank, len(tasks), stop, heartbeat)
