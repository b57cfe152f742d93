"""The writing side of a run: what one attempt, that is one start of a trainer, stores.

A bucket cannot append to a file. So metrics, TensorBoard events and the log are *streams*: each is buffered in memory,
and from time to time its buffer is stored as a new file, a *chunk*.
"""

import itertools
import json
import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

from seedpod_core.errors import SeedpodError
from seedpod_core.orders import Outcome
from seedpod_core.runs.checkpoints import Checkpoint, RunCheckpoints, best_first
from seedpod_core.runs.lineage import AttemptHistory
from seedpod_core.runs.records import encode_record
from seedpod_core.runs.replay_chunks import chunk_name
from seedpod_core.runs.uploader import Upload, Uploader, UploadWaiter
from seedpod_core.spec.train import TrainSpec
from seedpod_core.store.base import Store

# The name of each stream's chunks, where {} is ATTEMPT-SERIAL. TensorBoard reads any file with "tfevents" in its name.
METRICS = "metrics/{}.jsonl"
EVENTS = "events/events.out.tfevents.{}"
LOG = "logs/{}.log"

# The time between flushes grows with the attempt's age: someone may be watching a new run, and a long one should not
# leave a file for every few seconds.
_MIN_FLUSH_SECONDS = 3.0
_MAX_FLUSH_SECONDS = 60.0
_FLUSH_SHARE_OF_AGE = 0.1
_MAX_WAITING_REPLAY_BYTES = 512 << 20


class Attempt:
    """Stores a trainer's metrics, log, checkpoints and results in the background, in the order given.

    It comes from `RunStore.begin_attempt`, and writes only names that carry its number. A failure of the store is
    raised by the next call, except by `log`, which may be reporting that very failure.
    """

    def __init__(self, store: Store, number: int, train: TrainSpec) -> None:
        self.number = number
        self._store = store
        self._train = train
        self._attempts = AttemptHistory(store)
        self._checkpoints = RunCheckpoints(store, self._attempts)
        self._serials = itertools.count(1)
        self._may_have_leftovers = number > 1

        self._buffers = {stream: bytearray() for stream in (METRICS, EVENTS, LOG)}
        self._buffers_lock = threading.RLock()
        self._unsent_chunks: dict[str, bytes] = {}
        self._started_at = time.monotonic()
        self._flushed_at = self._started_at

        self._checkpoint_waiter: UploadWaiter | None = None
        self._store_keeps_up = True
        self._uploader = Uploader(store.url, when_idle=self._flush_if_due)
        self._uploader.start()

    def add_metrics(self, row: Mapping[str, Any]) -> None:
        """Add numbers, one of them the `step`. JSON has no NaN, so what is not finite counts as not measured."""
        finite = {
            key: int(value) if isinstance(value, Integral) else float(value)
            for key, value in row.items()
            if math.isfinite(value)
        }
        self._raise_if_failed()
        self._append(METRICS, json.dumps(finite, separators=(",", ":")).encode() + b"\n")

    def add_events(self, data: bytes) -> None:
        """Add whole records of a TensorBoard event file."""
        self._raise_if_failed()
        self._append(EVENTS, data)

    def log(self, text: str) -> None:
        """Add a line to the attempt's log."""
        self._append(LOG, text.removesuffix("\n").encode(errors="replace") + b"\n")

    def save_file(self, name: str, data: bytes) -> None:
        """Store a file of the run before any later checkpoint."""
        self._uploader.put(Upload(partial(self._store.write, name, data), len(data)))

    def save_replay_chunk(self, data: bytes, heartbeat: Callable[[], None]) -> str:
        """Store a piece of a replay buffer, and return the name by which the next checkpoints must list it.

        A whole buffer may be more than can wait in memory, so this waits while the uploads are far behind.
        """
        while self._uploader.waiting_bytes() > _MAX_WAITING_REPLAY_BYTES:
            self._raise_if_failed()
            heartbeat()
            time.sleep(0.05)
        self._raise_if_failed()
        name = chunk_name(self.number, next(self._serials), data)
        self._uploader.put(Upload(partial(self._store.write, name, data), len(data)))
        return name

    def save_checkpoint(
        self,
        step: int,
        files: Mapping[str, bytes],
        score: float | None = None,
        pinned: bool = False,
        replay: Sequence[str] = (),
    ) -> None:
        """Store a checkpoint after all metrics so far, so that a resume leaves no gap in them. Then prune.

        `replay` names the replay chunks that it needs.
        """
        self._raise_if_failed()
        finite_score = float(score) if score is not None and math.isfinite(score) else None
        checkpoint = Checkpoint(int(step), self.number, finite_score, pinned)
        previous_waiter = self._checkpoint_waiter
        self._store_keeps_up = previous_waiter is None or previous_waiter.finished_in_time
        self._checkpoint_waiter = UploadWaiter()

        serial = next(self._serials)
        write = partial(self._write_checkpoint, checkpoint, serial, dict(files), list(replay), self._checkpoint_waiter)
        size = sum(len(data) for data in files.values())
        self._uploader.put(Upload(write, size, checkpoint))
        self._uploader.drop_checkpoints(self._not_worth_uploading)

    def await_checkpoint(self) -> None:
        """Let the newest checkpoint reach the store before training goes past it, so that a kill costs one interval.

        The wait ends a second after the checkpoint was saved, and is skipped if the one before took longer than that.
        """
        if self._checkpoint_waiter and self._store_keeps_up:
            self._checkpoint_waiter.wait()

    def save_result(self, until: int, outcome: Outcome) -> None:
        """Store the outcome of the segment that was asked to reach step `until`, after everything before it."""
        self._raise_if_failed()
        name = f"results/{until:012d}-{self.number:04d}.json"
        self._uploader.put(Upload(self._flush))
        self._uploader.put(Upload(partial(self._store.write, name, encode_record(outcome))))

    def close(self, timeout: float | None = None, heartbeat: Callable[[], None] | None = None) -> None:
        """Wait until everything is stored. Raises SeedpodError if that fails or takes longer than `timeout`.

        `heartbeat` is called each second meanwhile. If it raises, the uploads go on, and `close` may be called again.
        """
        self._uploader.put(Upload(self._flush))
        self._uploader.close(timeout, heartbeat)

    def _raise_if_failed(self) -> None:
        buffered_bytes = sum(len(buffer) for buffer in self._buffers.values())
        self._uploader.raise_if_failed(buffered_bytes)

    def _append(self, stream: str, data: bytes) -> None:
        with self._buffers_lock:
            self._buffers[stream] += data

    def _not_worth_uploading(self, waiting: list[Checkpoint]) -> list[Checkpoint]:
        """When uploads fall behind, only the newest, the best and the pinned checkpoints are worth their memory."""
        scored = [checkpoint for checkpoint in waiting if checkpoint.score is not None]
        newest = waiting[-1:]
        best = best_first(scored, self._train.evaluation.goal)[:1]
        needed_ids = {id(checkpoint) for checkpoint in newest + best}
        return [checkpoint for checkpoint in waiting if not checkpoint.pinned and id(checkpoint) not in needed_ids]

    # The methods below run in the uploader's thread.

    def _flush(self) -> None:
        """Store the buffers as chunks."""
        # New chunks are made only once the old ones are sent, so an outage leaves a few large files and not many small.
        self._send_chunks()
        with self._buffers_lock:
            self._flushed_at = time.monotonic()
            label = f"{self.number:04d}-{next(self._serials):07d}"
            for stream, buffer in self._buffers.items():
                if buffer:
                    self._unsent_chunks[stream.format(label)] = bytes(buffer)
                    buffer.clear()
        self._send_chunks()

    def _send_chunks(self) -> None:
        for name in list(self._unsent_chunks):
            self._store.write(name, self._unsent_chunks[name])
            del self._unsent_chunks[name]

    def _flush_if_due(self) -> None:
        age = self._flushed_at - self._started_at
        interval = min(_MAX_FLUSH_SECONDS, max(_MIN_FLUSH_SECONDS, age * _FLUSH_SHARE_OF_AGE))
        if time.monotonic() - self._flushed_at >= interval:
            self._uploader.put(Upload(self._flush))

    def _write_checkpoint(
        self, checkpoint: Checkpoint, serial: int, files: Mapping[str, bytes], replay: list[str], waiter: UploadWaiter
    ) -> None:
        self._flush()
        self._checkpoints.save(checkpoint, serial, files, replay)
        waiter.mark_finished()

        newest_attempt = self._attempts.newest()
        if newest_attempt > self.number:
            raise SeedpodError(
                f"Another trainer has taken over {self._store.url} (attempt {newest_attempt}), so this one "
                f"(attempt {self.number}) stops. The run is unharmed. Give each trainer a run of its own."
            )
        self._checkpoints.prune(self.number, self._train.checkpoints.keep, self._train.evaluation.goal)
        if replay:
            self._checkpoints.prune_replay(self.number)
        if self._may_have_leftovers:
            self._checkpoints.remove_leftovers(self.number)
            self._may_have_leftovers = False
