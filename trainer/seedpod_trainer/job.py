"""What a study's pods and local processes run: an order in, an outcome out."""

import argparse
import logging
import os
import queue
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from pydantic import TypeAdapter, ValidationError

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.orders import Order, Outcome, Progress, RenderOrder
from seedpod_core.runs import RunStore
from seedpod_trainer.reporting.display import Watcher
from seedpod_trainer.run.segment import Segment
from seedpod_trainer.system.stopping import Interrupted, StopRequest, stop_on_signals
from seedpod_trainer.system.streams import stdout_reserved

_MESSAGE_BYTES = 4000  # Kubernetes cuts a termination message at 4096


class JobWatcher(Watcher):
    """Progress as JSON lines, and a heartbeat file for the pod's liveness probe."""

    def __init__(self, out: TextIO) -> None:
        self._out, self._heartbeat_file = out, os.environ.get("SEEDPOD_HEARTBEAT")
        self._printed = self._touched = 0.0

    def send(self, line: str) -> None:
        with suppress(BrokenPipeError):  # the runner is gone, and the stop that follows must still save
            self._out.write(line + "\n")

    def progress(self, progress: Progress) -> None:
        if time.monotonic() - self._printed > 1 or progress.step >= progress.until:
            self._printed = time.monotonic()
            self.send(progress.model_dump_json())

    def say(self, line: str) -> None:
        with suppress(BrokenPipeError):
            super().say(line)

    def heartbeat(self) -> None:
        if self._heartbeat_file and time.monotonic() - self._touched > 1:
            self._touched = time.monotonic()
            Path(self._heartbeat_file).touch()


def _render(order: RenderOrder, stop: StopRequest, watcher: Watcher) -> Outcome:
    from seedpod_trainer.evaluation.rendering import render  # brings in PyBullet

    def heartbeat() -> None:
        stop.check()
        watcher.heartbeat()

    for store in map(RunStore, order.runs):
        if len(order.runs) > 1 and not (store.exists() and store.checkpoints()):
            watcher.say(f"{store.url} has no checkpoint yet, so it gets no video")
        else:
            watcher.say(render(store, order.checkpoint, order.episodes, order.trust_code, None, heartbeat))
    return Outcome(status="complete")


def carry_out(text: str, stop: StopRequest, watcher: Watcher) -> Outcome:
    """The outcome of the order in `text`. Nothing is raised."""
    try:
        watcher.heartbeat()
        try:
            order: Order = TypeAdapter(Order).validate_json(text)
        except ValidationError as error:
            raise InputError(f"this image cannot read the order. Is it older than the operator? {error}") from None
        return _render(order, stop, watcher) if isinstance(order, RenderOrder) else Segment(order, stop, watcher).run()
    except (Interrupted, KeyboardInterrupt):
        return Outcome(status="interrupted")
    except Exception as error:
        message = str(error) if isinstance(error, SeedpodError) else f"{error!r}\n{traceback.format_exc()}"
        watcher.say(f"error: {message}")
        return _fitted(Outcome(status="invalid" if isinstance(error, InputError) else "failed", error=message))


def _fitted(outcome: Outcome) -> Outcome:
    """With the middle of a long error left out: its first line and its last frames say the most."""
    error, keep = outcome.error or "", 1500
    while len(outcome.model_dump_json().encode()) > _MESSAGE_BYTES:
        outcome, keep = outcome.model_copy(update={"error": f"{error[:keep]}\n...\n{error[-keep:]}"}), keep // 2
    return outcome


def _serve(stop: StopRequest, watcher: JobWatcher) -> Outcome:
    """Carry out one order for each line of standard input, until it ends or an order does not complete."""
    orders: queue.SimpleQueue[str] = queue.SimpleQueue()

    def read() -> None:
        for line in sys.stdin:
            orders.put(line)
        stop.request()

    threading.Thread(target=read, daemon=True).start()
    outcome = Outcome(status="complete")
    while outcome.status == "complete" and stop.signal is None:
        with suppress(queue.Empty):
            outcome = carry_out(orders.get(timeout=0.2), stop, watcher)
            watcher.send(outcome.model_dump_json())
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--order", type=Path, help="a file with the order; by default it is in SEEDPOD_ORDER")
    parser.add_argument("--outcome", type=Path, help="where to write the outcome")
    parser.add_argument("--serve", action="store_true", help="take orders from standard input, a line each")
    options = parser.parse_args()
    logging.basicConfig(format="warning: %(message)s")
    with stop_on_signals() as stop, stdout_reserved() as out:
        if options.serve:
            outcome = _serve(stop, JobWatcher(out))
        else:
            order = options.order.read_text() if options.order else os.environ.get("SEEDPOD_ORDER", "")
            outcome = carry_out(order, stop, JobWatcher(out))
        if options.outcome:
            options.outcome.write_text(outcome.model_dump_json())
    return {"complete": 0, "failed": 1, "invalid": 2, "interrupted": stop.exit_status}[outcome.status]


if __name__ == "__main__":
    # Not sys.exit: a collective that waits for a lost peer would keep the interpreter from ending.
    os._exit(main())
