"""A thread that stores things in order, and outlasts an outage."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from seedpod_core.errors import SeedpodError
from seedpod_core.runs.checkpoints import Checkpoint
from seedpod_core.store.base import UnavailableError

LONGEST_OUTAGE_SECONDS = 1800.0
MOST_WAITING_BYTES = 1 << 30
PATIENCE_SECONDS = 1.0
_PAUSE_SECONDS = 1.0

_log = logging.getLogger("seedpod")


@dataclass(frozen=True, eq=False)
class Upload:
    """Work for the thread. `store` is called again after an outage, so it must be safe to repeat."""

    store: Callable[[], None]
    size: int = 0
    checkpoint: Checkpoint | None = None


class Arrival:
    """An upload that is worth a short wait."""

    def __init__(self) -> None:
        self.was_prompt = False
        self._deadline = time.monotonic() + PATIENCE_SECONDS
        self._happened = threading.Event()

    def happen(self) -> None:
        self.was_prompt = time.monotonic() <= self._deadline
        self._happened.set()

    def wait(self) -> None:
        self._happened.wait(max(0.0, self._deadline - time.monotonic()))


class Uploader:
    """Runs uploads one after another. After one fails for good, no later one runs, so the store never has a gap."""

    def __init__(self, url: str, when_idle: Callable[[], None]) -> None:
        self._url = url
        self._when_idle = when_idle
        self._waiting: deque[Upload] = deque()
        self._changed = threading.Condition()
        self._closing = False
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._work, name="seedpod-uploads", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def put(self, upload: Upload) -> None:
        with self._changed:
            self._waiting.append(upload)
            self._changed.notify()

    def thin(self, spare: Callable[[list[Checkpoint]], list[Checkpoint]]) -> None:
        """Forget the waiting checkpoints that `spare` picks."""
        with self._changed:
            dropped = spare([upload.checkpoint for upload in self._waiting if upload.checkpoint])
            self._waiting = deque(u for u in self._waiting if not any(u.checkpoint is c for c in dropped))

    def waiting_bytes(self) -> int:
        with self._changed:
            return sum(upload.size for upload in self._waiting)

    def check(self, buffered: int = 0) -> None:
        """Raise the error that stopped the uploads, if one has. `buffered` bytes are yet to be handed over."""
        if isinstance(self._failure, SeedpodError):
            raise SeedpodError(str(self._failure)) from self._failure  # by now it is a failure, not bad input
        if self._failure:
            raise self._failure
        if self.waiting_bytes() + buffered > MOST_WAITING_BYTES:
            raise SeedpodError(
                f"More than {MOST_WAITING_BYTES >> 20} MiB are waiting to be stored in {self._url}. "
                "Run this again when the storage keeps up: it resumes from the last stored checkpoint."
            )

    def close(self, timeout: float | None, heartbeat: Callable[[], None] | None) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while self._thread.is_alive() and (left := deadline - time.monotonic()) > 0:
            self._thread.join(min(left, _PAUSE_SECONDS))
            if heartbeat and self._thread.is_alive():
                heartbeat()
        if self._thread.is_alive():
            self._failure = SeedpodError(
                f"{self._url} did not take the last uploads within {timeout:g} s. "
                "The run will resume from its last stored checkpoint."
            )
        self.check()

    def _work(self) -> None:
        try:
            while not self._failure:
                with self._changed:
                    self._changed.wait_for(lambda: self._waiting or self._closing, _PAUSE_SECONDS)
                    upload = self._waiting.popleft() if self._waiting else None
                    if upload is None and self._closing:
                        return
                if upload:
                    self._persist(upload)
                else:
                    self._when_idle()
        except Exception as error:
            self._failure = error

    def _persist(self, upload: Upload) -> None:
        deadline = time.monotonic() + LONGEST_OUTAGE_SECONDS
        warned = False
        while not self._failure:
            try:
                return upload.store()
            except UnavailableError as error:
                if time.monotonic() > deadline:
                    raise
                if not warned:
                    _log.warning("%s Training goes on, and what it saves is kept in memory meanwhile.", error)
                warned = True
                time.sleep(_PAUSE_SECONDS)
