"""The program that a study's pods and local processes run. It takes an order, and answers with an outcome.

An order asks for segments of runs to be trained, or for videos to be rendered: see `seedpod_core.orders`.
"""

import argparse
import logging
import os
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from pydantic import TypeAdapter, ValidationError

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.orders import Order, Outcome, PackOrder, Progress, RenderOrder, SegmentOrder, VideoFailure
from seedpod_core.runs import RunStore
from seedpod_core.video_failures import describe_failed_videos
from seedpod_trainer.collection.workers.launching import forking_simulators
from seedpod_trainer.reporting.display import Display
from seedpod_trainer.run.pack import Pack
from seedpod_trainer.run.segment import Segment
from seedpod_trainer.run.signals import stop_on_signals
from seedpod_trainer.system.stopping import Interrupted, StopRequest
from seedpod_trainer.system.streams import stdout_reserved

_MAX_OUTCOME_BYTES = 4000  # Kubernetes cuts a termination message at 4096


class JobDisplay(Display):
    """Progress as JSON lines on `out`, and a heartbeat file for the pod's liveness probe."""

    def __init__(self, out: TextIO) -> None:
        self._out = out
        self._heartbeat_file = os.environ.get("SEEDPOD_HEARTBEAT")
        self._last_progress = 0.0
        self._last_heartbeat = 0.0

    def send(self, line: str) -> None:
        with suppress(BrokenPipeError):  # the local runner is gone, and the stop that follows must still save
            self._out.write(line + "\n")

    def progress(self, progress: Progress) -> None:
        if time.monotonic() - self._last_progress > 1 or progress.step >= progress.until:
            self._last_progress = time.monotonic()
            self.send(progress.model_dump_json())

    def print(self, line: str) -> None:
        with suppress(BrokenPipeError):
            super().print(line)

    def heartbeat(self) -> None:
        if self._heartbeat_file and time.monotonic() - self._last_heartbeat > 1:
            self._last_heartbeat = time.monotonic()
            Path(self._heartbeat_file).touch()


def run_order(
    text: str, stop: StopRequest, display: Display, report: Callable[[Outcome], None] = lambda outcome: None
) -> Outcome:
    """Carry out the order in the JSON `text`. Nothing is raised: a failure is an outcome too.

    A pack gives `report` its outcome so far, before each of its runs.
    """
    try:
        display.heartbeat()
        order = _parse_order(text)
        if isinstance(order, RenderOrder):
            return _render_videos(order, stop, display)
        if isinstance(order, PackOrder):
            return Pack(stop, display, report).train([_packed_order(variable) for variable in order.variables])
        return Segment(order, stop, display).run()
    except (Interrupted, KeyboardInterrupt):
        return Outcome(status="interrupted")
    except Exception as error:
        message = str(error) if isinstance(error, SeedpodError) else f"{error!r}\n{traceback.format_exc()}"
        display.print(f"error: {message}")
        outcome = Outcome(status="invalid" if isinstance(error, InputError) else "failed", error=message)
        return _fit_termination_message(outcome)


def _parse_order(text: str) -> Order:
    try:
        return TypeAdapter(Order).validate_json(text)
    except ValidationError as error:
        raise InputError(f"this image cannot read the order. Is it older than the operator? {error}") from None


def _packed_order(variable: str) -> SegmentOrder:
    order = _parse_order(os.environ.get(variable, ""))
    if not isinstance(order, SegmentOrder):
        raise InputError(f"{variable} must hold the order for a segment.")
    return order


def _render_videos(order: RenderOrder, stop: StopRequest, display: Display) -> Outcome:
    """Try every run, and name those whose video failed."""
    from seedpod_trainer.evaluation.rendering import as_video_error, render

    def heartbeat() -> None:
        stop.check()
        display.heartbeat()

    failures = []
    for index, url in enumerate(order.runs):
        try:
            store = RunStore(url)
            store.check_nothing_is_lost()
            if len(order.runs) > 1 and not (store.exists() and store.checkpoints()):
                display.print(f"{store.url} has no checkpoint yet, so it gets no video")
            else:
                video = render(
                    store,
                    order.checkpoint,
                    order.episodes,
                    order.trust_code,
                    None,
                    heartbeat,
                    seed=order.seed,
                    settings=order.settings,
                )
                display.print(video)
        except Exception as error:
            stop.check()  # the stop is the likely cause
            message = str(as_video_error(error))
            display.print(f"error: {describe_failed_videos({url: message})}")
            failures.append(VideoFailure(index=index, error=message, invalid=isinstance(error, InputError)))
    if not failures:
        return Outcome(status="complete")
    errors = {order.runs[failure.index].rstrip("/").rpartition("/")[2]: failure.error for failure in failures}
    outcome = Outcome(
        status="invalid" if all(failure.invalid for failure in failures) else "failed",
        error=describe_failed_videos(errors),
        video_failures=failures,
    )
    return _fit_termination_message(outcome)


def _fit_termination_message(outcome: Outcome) -> Outcome:
    """Leave out the middle of long errors: their first line and their last frames say the most."""
    fitted = outcome
    kept = 1500
    while len(fitted.model_dump_json().encode()) > _MAX_OUTCOME_BYTES:
        failures = [each.model_copy(update={"error": _ends_of(each.error, kept)}) for each in outcome.video_failures]
        runs = [_with_ends_of_error(run, kept) for run in outcome.runs]
        fitted = _with_ends_of_error(outcome, kept).model_copy(update={"video_failures": failures, "runs": runs})
        if kept == 1:  # an order with hundreds of runs, which no pod is given
            break
        kept = max(1, kept * 3 // 4)
    return fitted


def _with_ends_of_error(outcome: Outcome, kept: int) -> Outcome:
    return outcome.model_copy(update={"error": outcome.error and _ends_of(outcome.error, kept)})


def _ends_of(text: str, kept: int) -> str:
    return text if len(text) <= 2 * kept else f"{text[:kept]}\n...\n{text[-kept:]}"


def _serve_orders(stop: StopRequest, display: JobDisplay) -> Outcome:
    """Carry out one order for each line of standard input, until it ends or an order does not complete."""
    orders: queue.SimpleQueue[str] = queue.SimpleQueue()

    def read_orders() -> None:
        for line in sys.stdin:
            orders.put(line)
        stop.request()

    threading.Thread(target=read_orders, daemon=True).start()
    outcome = Outcome(status="complete")
    while outcome.status == "complete" and stop.signal is None:
        with suppress(queue.Empty):
            outcome = run_order(orders.get(timeout=0.2), stop, display)
            display.send(outcome.model_dump_json())
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--order", type=Path, help="a file with the order; by default it is in SEEDPOD_ORDER")
    parser.add_argument("--outcome", type=Path, help="where to write the outcome")
    parser.add_argument("--serve", action="store_true", help="take orders from standard input, a line each")
    options = parser.parse_args()
    logging.basicConfig(format="warning: %(message)s")

    def write_outcome(outcome: Outcome) -> None:
        if options.outcome:
            options.outcome.write_text(_fit_termination_message(outcome).model_dump_json())

    with stop_on_signals() as stop, stdout_reserved() as out:
        display = JobDisplay(out)
        if options.serve:
            with forking_simulators():
                outcome = _serve_orders(stop, display)
        else:
            order = options.order.read_text() if options.order else os.environ.get("SEEDPOD_ORDER", "")
            outcome = run_order(order, stop, display, write_outcome)
        write_outcome(outcome)
    exit_statuses = {"complete": 0, "failed": 1, "invalid": 2, "interrupted": stop.exit_status}
    return exit_statuses[outcome.status]


if __name__ == "__main__":
    # Not sys.exit: a collective that waits for a lost peer would keep the interpreter from ending.
    os._exit(main())
