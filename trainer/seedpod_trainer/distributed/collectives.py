"""A group of pods that talk through TensorFlow's collectives.

Two sequences of collectives run side by side. Those of training may take any time, since a peer may simulate or
evaluate for as long as it likes. Those of the health check must be answered soon: they find a frozen peer, and carry a
stop request from one pod to all. Neither uses TensorFlow's own time-out, which can crash the process as it aborts the
collectives in flight.
"""

import math
import os
import queue
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from seedpod_trainer.distributed.group import Group
from seedpod_trainer.environments.batch import Heartbeat
from seedpod_trainer.networks.runtime import tf
from seedpod_trainer.system.stopping import Interrupted, StopRequest

HEALTH_CHECK_SECONDS = 0.5
CLOSE_SECONDS = 5  # after SIGTERM; with the 20 for saving, it fits the 30 that a pod has by default

# Group keys, far from those that TensorFlow's strategy hands out. Each worker also has a group with the chief alone.
_HEALTH_CHECK_GROUP = 1000
_WHOLE_GROUP = 1001
_FIRST_PAIR_GROUP = 2000
_INSTANCES_PER_GROUP = 1000

_Result = TypeVar("_Result")


def _seconds_from(variable: str, default: float) -> float:
    return float(os.environ.get(variable) or default)


def _padded_length(length: int) -> int:
    """At least 1 KiB, else at most an eighth more than `length`. Each distinct length costs an instance key."""
    unit = max(1024, 1 << max(0, length.bit_length() - 4))
    return max(1, math.ceil(length / unit)) * unit


class CollectiveGroup(Group):
    """Collectives run on a thread of their own, so that the main thread can still take signals while it waits."""

    def __init__(self, rank: int, size: int, stop: StopRequest, heartbeat: Heartbeat) -> None:
        self.rank = rank
        self.size = size
        self._stop = stop
        self._heartbeat = heartbeat
        self._peer_timeout = _seconds_from("SEEDPOD_PEER_TIMEOUT", 120)
        self._traffic: Counter[str] = Counter()
        self._instances: dict[int, dict[tuple[object, ...], int]] = {}
        self._finished = threading.Event()
        self._peers_answered = threading.Event()
        self._calls: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
        threading.Thread(target=self._serve_calls, daemon=True).start()

        handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}
        self._run_on_thread(self._connect, _seconds_from("SEEDPOD_JOIN_TIMEOUT", 600))
        for number, handler in handlers.items():  # TensorFlow's server may have set its own
            signal.signal(number, handler)
        self._health_check = threading.Thread(target=self._exchange_health, daemon=True)
        self._health_check.start()
        threading.Thread(target=self._detect_frozen_peer, daemon=True).start()

    def sum(self, array: np.ndarray) -> np.ndarray:
        flat = np.ravel(array)
        keys = self._keys(_WHOLE_GROUP, self.size, "sum", flat.shape, flat.dtype)
        total = self._measured("sum", lambda: self._all_reduce(flat, keys), lambda result: result.nbytes)
        return total.reshape(np.shape(array))

    def gather(self, payload: bytes) -> list[bytes]:
        # In pairs, because TensorFlow's own gather would send everything to everyone.
        def exchange() -> list[bytes]:
            senders = range(1, self.size) if self.is_chief else [self.rank]
            return [self._send_bytes(payload, not self.is_chief, _FIRST_PAIR_GROUP + sender, 2) for sender in senders]

        received = self._measured("gather", exchange, lambda payloads: sum(map(len, payloads)))
        return [payload, *received] if self.is_chief else []

    def broadcast(self, payload: bytes) -> bytes:
        def exchange() -> bytes:
            return self._send_bytes(payload, self.is_chief, _WHOLE_GROUP, self.size)

        return self._measured("broadcast", exchange, len)

    def take_traffic(self) -> dict[str, float]:
        traffic: dict[str, float] = dict(self._traffic)
        self._traffic.clear()
        return traffic

    def close(self) -> None:
        self._finished.set()
        self._health_check.join(CLOSE_SECONDS if self._stop.signal else self._peer_timeout)

    def _connect(self) -> None:
        from tensorflow.python.distribute.collective_all_reduce_strategy import CollectiveAllReduceExtended
        from tensorflow.python.eager import context

        # TensorFlow has no public switch for either of these. The coordination service would abort the process when a
        # peer dies, before the chief could save. The strategy's own health check would abort the collectives.
        context.context().configure_coordination_service(service_type="")
        CollectiveAllReduceExtended._enable_check_health = False
        self._strategy = tf.distribute.MultiWorkerMirroredStrategy()
        task_name, _, _ = self._strategy.extended.worker_devices[0].partition("/device")
        self._device = f"{task_name}/device:CPU:0"
        # Nothing so far has waited for the others, and the health check's clock must not start before they are there.
        self._all_reduce(np.zeros(1), self._keys(_WHOLE_GROUP, self.size, "join"))

    def _serve_calls(self) -> None:
        while True:
            future, call = self._calls.get()
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)

    def _run_on_thread(self, call: Callable[[], _Result], join_timeout: float = math.inf) -> _Result:
        future: Future[_Result] = Future()
        self._calls.put((future, call))
        deadline = time.monotonic() + join_timeout
        while not wait([future], 0.1).done:
            if time.monotonic() > deadline:
                self._report_lost_peer(f"not all {self.size} pods joined within {join_timeout:g} s")
            self._heartbeat()
        error = future.exception()
        if isinstance(error, tf.errors.OpError):
            self._report_lost_peer(error.message.splitlines()[0])
            raise Interrupted(self._stop.reason or "")
        return future.result()

    def _measured(self, operation: str, call: Callable[[], _Result], size_of: Callable[[_Result], int]) -> _Result:
        """Run a collective, and count its cost for `take_traffic`."""
        began = time.perf_counter()
        result = self._run_on_thread(call)
        costs = {"calls": 1, "bytes": size_of(result), "seconds": time.perf_counter() - began}
        self._traffic.update({f"collective/{operation}/{name}": cost for name, cost in costs.items()})
        return result

    def _report_lost_peer(self, reason: str) -> None:
        self._stop.request(reason=f"lost a peer: {reason}")

    def _keys(self, group_key: int, size: int, *signature: object) -> dict[str, int]:
        """A collective's keys. TensorFlow keeps memory for each instance key, so calls of one shape share a key."""
        instances = self._instances.setdefault(group_key, {})
        instance = instances.setdefault(signature, len(instances) + 1)
        return {"group_size": size, "group_key": group_key, "instance_key": group_key * _INSTANCES_PER_GROUP + instance}

    def _all_reduce(self, array: np.ndarray, keys: dict[str, int]) -> np.ndarray:
        with tf.device(self._device):
            total = tf.raw_ops.CollectiveReduceV2(
                input=tf.constant(array), ordering_token=[], merge_op="Add", final_op="Id", **keys
            )
        return np.asarray(total)

    def _send_array(self, array: np.ndarray, is_sender: bool, group_key: int, size: int) -> np.ndarray:
        """From one member of a group to the others, who pass an array of the same shape and type."""
        keys = self._keys(group_key, size, "broadcast", array.shape, array.dtype)
        with tf.device(self._device):
            if is_sender:
                return np.asarray(tf.raw_ops.CollectiveBcastSendV2(input=tf.constant(array), **keys))
            return np.asarray(tf.raw_ops.CollectiveBcastRecvV2(shape=array.shape, T=array.dtype, **keys))

    def _send_bytes(self, payload: bytes, is_sender: bool, group_key: int, size: int) -> bytes:
        """From one member of a group to the others: first the length, then the padded contents."""
        own_length = np.array([len(payload)], np.int64)
        length = int(self._send_array(own_length, is_sender, group_key, size)[0])
        contents = payload if is_sender else b""
        words = np.frombuffer(contents.ljust(_padded_length(length), b"\0"), np.int64)
        return self._send_array(words, is_sender, group_key, size).tobytes()[:length]

    def _exchange_health(self) -> None:
        """Count, over and over, the pods that are stopping and those that have finished."""
        instance_key = _HEALTH_CHECK_GROUP * _INSTANCES_PER_GROUP
        keys = {"group_size": self.size, "group_key": _HEALTH_CHECK_GROUP, "instance_key": instance_key}
        stopping = finished = 0
        while not stopping and finished < self.size:
            time.sleep(0.05 if self._finished.is_set() else HEALTH_CHECK_SECONDS)
            own_status = np.array([self._stop.signal is not None, self._finished.is_set()], np.int64)
            try:
                stopping, finished = self._all_reduce(own_status, keys)
            except tf.errors.OpError as error:
                self._report_lost_peer(error.message.splitlines()[0])
                return
            self._peers_answered.set()
        if stopping:
            self._stop.request(reason="another pod of this run was told to stop")
            # Once more, so that no pod exits before all have heard. They would mistake its closed socket for a loss.
            with suppress(tf.errors.OpError):
                self._all_reduce(own_status, keys)

    def _detect_frozen_peer(self) -> None:
        while self._peers_answered.wait(self._peer_timeout):
            self._peers_answered.clear()
        if self._health_check.is_alive():
            self._report_lost_peer(f"it did not answer for {self._peer_timeout:g} s")
