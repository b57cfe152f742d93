"""A group of pods on TensorFlow's collectives.

Two sequences of collectives run side by side. The work's may take any time, since a peer may simulate or evaluate for
as long as it likes. The roll call's must be answered soon: it finds a frozen peer, and carries a stop from one pod to
all. Neither uses TensorFlow's own time-out, which can crash the process as it aborts the collectives in flight.
"""

import os
import queue
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

import numpy as np

from seedpod_trainer.distributed.group import Group
from seedpod_trainer.networks.runtime import tf
from seedpod_trainer.system.stopping import Interrupted, StopRequest

ROLL_CALL_SECONDS = 0.5
FAREWELL_SECONDS = 5  # with the 20 for saving, within the 30 that a pod has after SIGTERM
# Group keys, far from those that the strategy hands out. Each worker also has a group with the chief alone.
_ROLL_CALL, _EVERYONE, _PAIRS = 1000, 1001, 2000


def _seconds(variable: str, default: float) -> float:
    return float(os.environ.get(variable) or default)


class CollectiveGroup(Group):
    """Collectives run on a thread of their own, so that this one can still take signals while it waits."""

    def __init__(self, rank: int, size: int, stop: StopRequest, heartbeat: Callable[[], None]) -> None:
        self.rank, self.size, self._stop, self._heartbeat = rank, size, stop, heartbeat
        self._timeout = _seconds("SEEDPOD_PEER_TIMEOUT", 120)
        self._traffic: Counter[str] = Counter()
        self._instances: dict[tuple[object, ...], int] = {}
        self._finished, self._answered = threading.Event(), threading.Event()
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

        handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}
        self._wait(self._connect, _seconds("SEEDPOD_JOIN_TIMEOUT", 600))
        for number, handler in handlers.items():  # TensorFlow's server may have set its own
            signal.signal(number, handler)
        self._roll_call = threading.Thread(target=self._call_the_roll, daemon=True)
        self._roll_call.start()
        threading.Thread(target=self._watch_the_roll, daemon=True).start()

    def _connect(self) -> None:
        from tensorflow.python.distribute.collective_all_reduce_strategy import CollectiveAllReduceExtended
        from tensorflow.python.eager import context

        # The coordination service would abort the process when a peer dies, before the chief could save.
        context.context().configure_coordination_service(service_type="")
        # Its stand-in, the strategy's health check, would abort the collectives, as a time-out does.
        CollectiveAllReduceExtended._enable_check_health = False
        self._strategy = tf.distribute.MultiWorkerMirroredStrategy()
        self._device = self._strategy.extended.worker_devices[0].split("/device")[0] + "/device:CPU:0"
        # Nothing so far has waited for the others, and the roll call's clock must not start before they are there.
        self._reduce(np.zeros(1), self._keyed(_EVERYONE, self.size, "join"))

    def _work(self) -> None:
        while True:
            future, job = self._jobs.get()
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)

    def _lose(self, reason: str) -> None:
        self._stop.request(reason=f"lost a peer: {reason}")

    def _wait(self, job: Callable[[], Any], patience: float = float("inf")) -> Any:
        future: Future[Any] = Future()
        self._jobs.put((future, job))
        deadline = time.monotonic() + patience
        while not wait([future], 0.1).done:
            if time.monotonic() > deadline:
                self._lose(f"not all {self.size} pods joined within {patience:g} s")
            self._heartbeat()
        if isinstance(error := future.exception(), tf.errors.OpError):
            self._lose(error.message.splitlines()[0])
            raise Interrupted
        return future.result()

    def _keyed(self, group: int, size: int, *signature: object) -> dict[str, int]:
        """TensorFlow keeps something for each instance key, so calls of one shape share a key."""
        instance = self._instances.setdefault((group, *signature), sum(key[0] == group for key in self._instances) + 1)
        return {"group_size": size, "group_key": group, "instance_key": group * 1000 + instance}

    def _reduce(self, array: np.ndarray, keys: dict[str, int]) -> np.ndarray:
        with tf.device(self._device):
            total = tf.raw_ops.CollectiveReduceV2(
                input=tf.constant(array),
                ordering_token=[],
                merge_op="Add",
                final_op="Id",
                **keys,
            )
        return np.asarray(total)

    def _spread(self, array: np.ndarray, sending: bool, group: int, size: int) -> np.ndarray:
        """From one member to the others, who pass an array of the right shape."""
        keys = self._keyed(group, size, "broadcast", array.shape, array.dtype)
        with tf.device(self._device):
            if sending:
                return np.asarray(tf.raw_ops.CollectiveBcastSendV2(input=tf.constant(array), **keys))
            return np.asarray(tf.raw_ops.CollectiveBcastRecvV2(shape=array.shape, T=array.dtype, **keys))

    def _transfer(self, payload: bytes, sending: bool, group: int, size: int) -> bytes:
        length = int(self._spread(np.array([len(payload)], np.int64), sending, group, size)[0])
        step = max(1024, 1 << max(0, length.bit_length() - 4))  # few distinct shapes, at most an eighth too long
        padded = (payload if sending else b"").ljust(-(-length // step) * step or step, b"\0")
        return self._spread(np.frombuffer(padded, np.int64), sending, group, size).tobytes()[:length]

    def _timed(self, operation: str, job: Callable[[], Any], size_of: Callable[[Any], int]) -> Any:
        began = time.perf_counter()
        result = self._wait(job)
        costs = {"calls": 1, "bytes": size_of(result), "seconds": time.perf_counter() - began}
        self._traffic.update({f"collective/{operation}/{name}": cost for name, cost in costs.items()})
        return result

    def sum(self, array: np.ndarray) -> np.ndarray:
        flat = np.ravel(array)
        keys = self._keyed(_EVERYONE, self.size, "sum", flat.shape, flat.dtype)
        total: np.ndarray = self._timed("sum", lambda: self._reduce(flat, keys), lambda result: result.nbytes)
        return total.reshape(np.shape(array))

    def gather(self, payload: bytes) -> list[bytes]:
        # In pairs: TensorFlow's own gather would send everything to everyone.
        def job() -> list[bytes]:
            senders = range(1, self.size) if self.is_chief else [self.rank]
            return [self._transfer(payload, not self.is_chief, _PAIRS + sender, 2) for sender in senders]

        payloads = self._timed("gather", job, lambda result: sum(map(len, result)))
        return [payload, *payloads] if self.is_chief else []

    def broadcast(self, payload: bytes) -> bytes:
        result: bytes = self._timed(
            "broadcast", lambda: self._transfer(payload, self.is_chief, _EVERYONE, self.size), len
        )
        return result

    def _call_the_roll(self) -> None:
        keys = {"group_size": self.size, "group_key": _ROLL_CALL, "instance_key": _ROLL_CALL * 1000}
        stopping = finished = 0
        while not stopping and finished < self.size:
            time.sleep(0.05 if self._finished.is_set() else ROLL_CALL_SECONDS)
            answer = np.array([self._stop.signal is not None, self._finished.is_set()], np.int64)
            try:
                stopping, finished = self._reduce(answer, keys)
            except tf.errors.OpError as error:
                return self._lose(error.message.splitlines()[0])
            self._answered.set()
        if stopping:
            self._stop.request(reason="another pod of this run was told to stop")
            # Once more, so that no pod exits before all have heard. They would take its closed socket for a loss.
            with suppress(tf.errors.OpError):
                self._reduce(answer, keys)

    def _watch_the_roll(self) -> None:
        while self._answered.wait(self._timeout):
            self._answered.clear()
        if self._roll_call.is_alive():
            self._lose(f"it did not answer for {self._timeout:g} s")

    def take_traffic(self) -> dict[str, float]:
        traffic, self._traffic = self._traffic, Counter()
        return dict(traffic)

    def close(self) -> None:
        self._finished.set()
        self._roll_call.join(FAREWELL_SECONDS if self._stop.signal else self._timeout)
