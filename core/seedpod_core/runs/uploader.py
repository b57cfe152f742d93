"""A background thread that writes to a store in order, and retries through an outage."""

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
MAX_WAITING_BYTES = 1 << 30
UPLOAD_WAIT_SECONDS = 1.0
_PAUSE_SECONDS = 1.0

_log = logging.getLogger("seedpod")


@dataclass(frozen=True, eq=False)
class Upload:
    """One item of the queue. `write` is called again after an outage, so it must be safe to repeat."""

    write: Callable[[], None]
    size: int = 0
    """The bytes that it holds in memory while it waits."""
    checkpoint: Checkpoint | None = None
    """The checkpoint that it stores, if any."""


class UploadWaiter:
    """Lets the trainer wait for one upload, until `UPLOAD_WAIT_SECONDS` after it was queued at the latest."""

    def __init__(self) -> None:
        self.finished_in_time = False
        self._deadline = time.monotonic() + UPLOAD_WAIT_SECONDS
        self._finished = threading.Event()

    def mark_finished(self) -> None:
        self.finished_in_time = time.monotonic() <= self._deadline
        self._finished.set()

    def wait(self) -> None:
        self._finished.wait(max(0.0, self._deadline - time.monotonic()))


class Uploader:
    """Runs uploads one after another. After one fails for good, no later one runs, so the store never has a gap.

    `url` names the store in messages. The thread calls `when_idle` about once a second while the queue is empty.
    """

    def __init__(self, url: str, when_idle: Callable[[], None]) -> None:
        self._url = url
        self._when_idle = when_idle
        self._waiting: deque[Upload] = deque()
        self._changed = threading.Condition()
        self._closing = False
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, name="seedpod-uploads", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def put(self, upload: Upload) -> None:
        """Queue an upload, and return at once."""
        with self._changed:
            self._waiting.append(upload)
            self._changed.notify()

    def drop_checkpoints(self, choose: Callable[[list[Checkpoint]], list[Checkpoint]]) -> None:
        """Remove from the queue the checkpoints that `choose` picks out of all the waiting ones."""
        with self._changed:
            waiting = [upload.checkpoint for upload in self._waiting if upload.checkpoint]
            # By identity, because two saves of one step can be equal.
            dropped_ids = {id(checkpoint) for checkpoint in choose(waiting)}
            self._waiting = deque(upload for upload in self._waiting if id(upload.checkpoint) not in dropped_ids)

    def waiting_bytes(self) -> int:
        with self._changed:
            return sum(upload.size for upload in self._waiting)

    def raise_if_failed(self, buffered_bytes: int = 0) -> None:
        """Raise if the uploads have failed, or if the queue and the caller's `buffered_bytes` take too much memory."""
        if isinstance(self._failure, SeedpodError):
            # Once training has begun, even an InputError such as denied access is a failure, and not bad input.
            raise SeedpodError(str(self._failure)) from self._failure
        if self._failure:
            raise self._failure
        if self.waiting_bytes() + buffered_bytes > MAX_WAITING_BYTES:
            raise SeedpodError(
                f"More than {MAX_WAITING_BYTES >> 20} MiB are waiting to be stored in {self._url}. "
                "Run this again when the storage keeps up: it resumes from the last stored checkpoint."
            )

    def close(self, timeout: float | None, heartbeat: Callable[[], None] | None) -> None:
        """Wait for the queue to empty, calling `heartbeat` each second. Raises after a failure or `timeout`."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while self._thread.is_alive() and time.monotonic() < deadline:
            self._thread.join(min(deadline - time.monotonic(), _PAUSE_SECONDS))
            if heartbeat and self._thread.is_alive():
                heartbeat()
        if self._thread.is_alive():
            self._failure = SeedpodError(
                f"{self._url} did not take the last uploads within {timeout:g} s. "
                "The run will resume from its last stored checkpoint."
            )
        self.raise_if_failed()

    def _run(self) -> None:
        try:
            while not self._failure:
                with self._changed:
                    self._changed.wait_for(lambda: self._waiting or self._closing, _PAUSE_SECONDS)
                    upload = self._waiting.popleft() if self._waiting else None
                    if upload is None and self._closing:
                        return
                if upload:
                    self._write_with_retries(upload)
                else:
                    self._when_idle()
        except Exception as error:
            self._failure = error

    def _write_with_retries(self, upload: Upload) -> None:
        deadline = time.monotonic() + LONGEST_OUTAGE_SECONDS
        warned = False
        while not self._failure:
            try:
                return upload.write()
            except UnavailableError as error:
                if time.monotonic() > deadline:
                    raise
                if not warned:
                    _log.warning("%s Training goes on, and what it saves is kept in memory meanwhile.", error)
                warned = True
                time.sleep(_PAUSE_SECONDS)
