"""The queue of resources that wait to be reconciled, each with the time at which it is due."""

import threading
import time
from typing import NamedTuple


class ResourceKey(NamedTuple):
    """Identifies a Study or a Render."""

    kind: str
    namespace: str
    name: str


class WorkQueue:
    """A key waits here at most once, and is never handed to two threads at a time."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._due: dict[ResourceKey, float] = {}
        self._taken: dict[ResourceKey, float] = {}

    def add(self, key: ResourceKey, after: float = 0) -> None:
        """Make the key due in `after` seconds, unless it is due sooner already."""
        with self._changed:
            due = time.monotonic() + after
            self._due[key] = min(due, self._due.get(key, due))
            self._changed.notify_all()

    def take(self) -> ResourceKey:
        """Wait for the key that has been due the longest. Call `done` afterwards."""
        with self._changed:
            while True:
                available = self._due.keys() - self._taken.keys()
                key = min(available, key=self._due.__getitem__, default=None)
                now = time.monotonic()
                if key is not None and self._due[key] <= now:
                    del self._due[key]
                    self._taken[key] = now
                    return key
                self._changed.wait(None if key is None else self._due[key] - now)

    def done(self, key: ResourceKey) -> None:
        with self._changed:
            del self._taken[key]
            self._changed.notify_all()

    def depth(self) -> int:
        """How many keys are due."""
        with self._changed:
            now = time.monotonic()
            return sum(due <= now for due in self._due.values())

    def longest_pass_seconds(self) -> float:
        """For how many seconds the slowest thread has held its key."""
        with self._changed:
            return time.monotonic() - min(self._taken.values(), default=time.monotonic())
