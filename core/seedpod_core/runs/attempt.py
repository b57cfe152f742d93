"""One trainer's writes to a run."""

import itertools
import json
import math
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral
from typing import Any

from seedpod_core.errors import SeedpodError
from seedpod_core.orders import Outcome
from seedpod_core.runs.checkpoints import Checkpoint, Checkpoints, ranked
from seedpod_core.runs.records import Attempts, encode
from seedpod_core.runs.uploader import Arrival, Upload, Uploader
from seedpod_core.spec.train import TrainSpec
from seedpod_core.store.base import Store

# Each stream's chunks are named by attempt and serial number. TensorBoard reads any file with "tfevents" in its name.
METRICS = "metrics/{}.jsonl"
EVENTS = "events/events.out.tfevents.{}"
LOG = "logs/{}.log"

# A young run is being watched, and an old one should not leave a file for every few seconds.
_FLUSH_SECONDS = (3.0, 60.0)
_FLUSH_SHARE_OF_AGE = 0.1


class Attempt:
    """Everything given to it is stored in the background, in order. It writes only names that carry its number.

    A failure of the storage is raised by the next call, except by `log`, which may be reporting that very failure.
    """

    def __init__(self, place: Store, number: int, train: TrainSpec) -> None:
        self.number = number
        self._place = place
        self._train = train
        self._attempts = Attempts(place)
        self._checkpoints = Checkpoints(place, self._attempts)
        self._serials = itertools.count(1)
        self._buffers = {stream: bytearray() for stream in (METRICS, EVENTS, LOG)}
        self._chunks: dict[str, bytes] = {}
        self._swept = number == 1
        self._arrival: Arrival | None = None
        self._keeps_up = True
        self._lock = threading.RLock()
        self._started = self._flushed = time.monotonic()
        self._uploader = Uploader(place.url, self._flush_if_due)
        self._uploader.start()

    def add_metrics(self, row: Mapping[str, Any]) -> None:
        """Add numbers, one of them the `step`. JSON has no NaN, so what is not finite counts as not measured."""
        finite = {k: int(v) if isinstance(v, Integral) else float(v) for k, v in row.items() if math.isfinite(v)}
        self._check()
        self._append(METRICS, json.dumps(finite, separators=(",", ":")).encode() + b"\n")

    def add_events(self, data: bytes) -> None:
        """Add whole records of a TensorBoard event file."""
        self._check()
        self._append(EVENTS, data)

    def log(self, text: str) -> None:
        """Add a line to the attempt's log."""
        self._append(LOG, text.removesuffix("\n").encode(errors="replace") + b"\n")

    def save_checkpoint(
        self, step: int, files: Mapping[str, bytes], score: float | None = None, pinned: bool = False
    ) -> None:
        """Store a checkpoint after all metrics so far, so that a resume leaves no gap in them. Then prune."""
        self._check()
        finite_score = float(score) if score is not None and math.isfinite(score) else None
        checkpoint = Checkpoint(int(step), self.number, finite_score, pinned)
        self._keeps_up, self._arrival = self._arrival is None or self._arrival.was_prompt, Arrival()
        store = partial(self._store_checkpoint, checkpoint, next(self._serials), dict(files), self._arrival)
        self._uploader.put(Upload(store, sum(map(len, files.values())), checkpoint))
        self._uploader.thin(self._spare)

    def await_checkpoint(self) -> None:
        """Let the newest checkpoint reach the store before training goes past it, so that a kill costs one interval.

        That is for a second at most from when it was saved, and not at all if the one before took longer.
        """
        if self._arrival and self._keeps_up:
            self._arrival.wait()

    def save_result(self, until: int, outcome: Outcome) -> None:
        """Store how the segment that ends at `until` went, after everything before it."""
        self._check()
        name = f"results/{until:012d}-{self.number:04d}.json"
        self._uploader.put(Upload(self._flush))
        self._uploader.put(Upload(partial(self._place.write, name, encode(outcome))))

    def close(self, timeout: float | None = None, heartbeat: Callable[[], None] | None = None) -> None:
        """Wait until everything is stored. Raises SeedpodError if that fails or takes longer than `timeout`.

        `heartbeat` is called each second meanwhile. If it raises, the uploads go on, and `close` may be called again.
        """
        self._uploader.put(Upload(self._flush))
        self._uploader.close(timeout, heartbeat)

    def _check(self) -> None:
        self._uploader.check(sum(map(len, self._buffers.values())))

    def _append(self, stream: str, data: bytes) -> None:
        with self._lock:
            self._buffers[stream] += data

    def _flush(self) -> None:
        """Chunks are cut only when they can be sent, so an outage leaves a few large ones and not many small ones."""
        self._send_chunks()
        with self._lock:
            self._flushed = time.monotonic()
            label = f"{self.number:04d}-{next(self._serials):07d}"
            self._chunks = {stream.format(label): bytes(buffer) for stream, buffer in self._buffers.items() if buffer}
            for buffer in self._buffers.values():
                buffer.clear()
        self._send_chunks()

    def _send_chunks(self) -> None:
        for name in list(self._chunks):
            self._place.write(name, self._chunks[name])
            del self._chunks[name]

    def _flush_if_due(self) -> None:
        shortest, longest = _FLUSH_SECONDS
        interval = min(longest, max(shortest, (self._flushed - self._started) * _FLUSH_SHARE_OF_AGE))
        if time.monotonic() - self._flushed >= interval:
            self._uploader.put(Upload(self._flush))

    def _spare(self, waiting: list[Checkpoint]) -> list[Checkpoint]:
        """When uploads fall behind, only the newest, the best and the pinned are worth their memory."""
        scored = [checkpoint for checkpoint in waiting if checkpoint.score is not None]
        needed = waiting[-1:] + ranked(scored, self._train.evaluation.goal)[:1]
        return [c for c in waiting if not c.pinned and not any(c is other for other in needed)]

    def _store_checkpoint(
        self, checkpoint: Checkpoint, serial: int, files: Mapping[str, bytes], arrival: Arrival
    ) -> None:
        self._flush()
        self._checkpoints.save(checkpoint, serial, files)
        arrival.happen()
        if (newest := self._attempts.newest()) > self.number:
            raise SeedpodError(
                f"Another trainer has taken over {self._place.url} (attempt {newest}), so this one "
                f"(attempt {self.number}) stops. The run is unharmed. Give each trainer a run of its own."
            )
        self._checkpoints.prune(self.number, self._train.checkpoints.keep, self._train.evaluation.goal)
        if not self._swept:
            self._checkpoints.sweep(self.number)
            self._swept = True
