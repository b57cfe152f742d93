"""Training several runs in one pod, one after another.

They share a trainer process, so TensorFlow is imported once and equal updates are compiled once. This process only
watches that one, and replaces it when a run brings it down.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from seedpod_core.orders import Outcome, Progress, RunProgress, SegmentOrder
from seedpod_core.quota import cpu_quota
from seedpod_trainer.reporting.display import Display
from seedpod_trainer.system.stopping import StopRequest
from seedpod_trainer.system.trainer_process import MessageQueue, TrainerProcess

_POLL_SECONDS = 0.1


class Pack:
    """`report` is given the outcome that holds if the pod is killed before the next call."""

    def __init__(self, stop: StopRequest, display: Display, report: Callable[[Outcome], None]) -> None:
        self._stop = stop
        self._display = display
        self._report = report
        self._messages: MessageQueue = SimpleQueue()
        self._trainer: TrainerProcess | None = None
        self._run = ""

    def train(self, orders: Sequence[SegmentOrder]) -> Outcome:
        """It is complete once every order has been tried, however each ended."""
        outcomes: list[Outcome] = []
        try:
            for order in orders:
                self._report(Outcome(status="interrupted", runs=[*outcomes, Outcome(status="interrupted")]))
                outcome = self._carry_out(order)
                if self._stop.signal is not None and outcome.status != "complete":
                    stopped = Outcome(status="interrupted", step=outcome.step)  # a failure to save is not the run's
                    return Outcome(status="interrupted", runs=[*outcomes, stopped])
                outcomes.append(outcome)
            whole = Outcome(status="complete", runs=outcomes)
            self._report(whole)
            return whole
        finally:
            if self._trainer:
                self._trainer.kill()  # it has stored everything, and TensorFlow is slow to exit

    def _carry_out(self, order: SegmentOrder) -> Outcome:
        if self._stop.signal is not None:
            return Outcome(status="interrupted")
        trainer = self._ready_trainer()
        self._run = order.labels.run if order.labels else order.output
        self._display.heartbeat()
        trainer.send(order)
        is_stopping = False
        while True:
            if self._stop.signal is not None and not is_stopping:
                is_stopping = True
                trainer.interrupt()
            with suppress(Empty):
                sender, message = self._messages.get(timeout=_POLL_SECONDS)
                if sender is trainer and isinstance(message, Outcome):
                    return message
                if sender is trainer and isinstance(message, Progress):
                    self._display.progress(RunProgress(**dict(message), run=self._run))

    def _ready_trainer(self) -> TrainerProcess:
        if self._trainer and not self._trainer.is_reusable:
            self._trainer.close()  # first, since the pod has memory for only one
            self._trainer = None
        self._trainer = self._trainer or TrainerProcess(cpu_quota(), self._messages, self._log)
        return self._trainer

    def _log(self, line: str) -> None:
        self._display.print(f"[{self._run}] {line}")
