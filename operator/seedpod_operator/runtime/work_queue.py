"""Which resources need a look, and when."""

import threading
import time
from typing import NamedTuple


class Key(NamedTuple):
    kind: str
    namespace: str
    name: str


class WorkQueue:
    """A key waits here at most once, and is never handed to two threads at a time."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._due: dict[Key, float] = {}
        self._taken: dict[Key, float] = {}

    def add(self, key: Key, after: float = 0) -> None:
        with self._changed:
            due = time.monotonic() + after
            self._due[key] = min(due, self._due.get(key, due))
            self._changed.notify_all()

    def take(self) -> Key:
        """Wait for the key that has been due the longest. Call `done` afterwards."""
        with self._changed:
            while True:
                key = min(self._due.keys() - self._taken.keys(), key=self._due.__getitem__, default=None)
                now = time.monotonic()
                if key is not None and self._due[key] <= now:
                    del self._due[key]
                    self._taken[key] = now
                    return key
                self._changed.wait(None if key is None else self._due[key] - now)

    def done(self, key: Key) -> None:
        with self._changed:
            del self._taken[key]
            self._changed.notify_all()

    def depth(self) -> int:
        with self._changed:
            now = time.monotonic()
            return sum(due <= now for due in self._due.values())

    def longest_taken(self) -> float:
        """For how many seconds the slowest thread has held its key."""
        with self._changed:
            return time.monotonic() - min(self._taken.values(), default=time.monotonic())
