"""Carries out a study's ledger with processes on this machine. Every decision is the planner's."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from seedpod.local.progress import StudyProgress, describe, snapshot
from seedpod.local.trainer_process import Messages, Worker
from seedpod_core.orders import Outcome, Progress
from seedpod_core.planner import (
    Ended,
    Entry,
    RenderEnded,
    RenderStarted,
    Retried,
    Started,
    advance,
    fold,
    render_order,
    segment_order,
    study_size,
)
from seedpod_core.quota import cpu_quota
from seedpod_core.spec.study import StudySpec
from seedpod_core.study_output import StudyOutput

_BYTES_PER_JOB = 2**30
_TICK_SECONDS = 0.25


def places(spec: StudySpec) -> int:
    """How many jobs fit this machine at once."""
    by_memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // _BYTES_PER_JOB
    by_cores = cpu_quota() // (spec.train.workers or 1)
    return max(1, min(by_cores, by_memory, spec.parallelism or by_cores))


class Runner:
    """One sitting of a study, from wherever its ledger stands."""

    def __init__(
        self,
        name: str,
        spec: StudySpec,
        output: StudyOutput,
        ledger: list[Entry],
        on_progress: Callable[[StudyProgress], None] | None,
    ) -> None:
        self._name, self._output, self._ledger, self._on_progress = name, output, ledger, on_progress
        self._spec = spec.model_copy(update={"parallelism": places(spec)})
        self._state = fold(ledger)
        self._messages: Messages = SimpleQueue()
        self._busy: dict[Worker, Started | RenderStarted] = {}
        self._idle: list[Worker] = []
        self._live: dict[str, Progress] = {}
        self._news: list[str] = []
        self._warned: set[str] = set()
        self._reported = 0.0
        self._signal: signal.Signals | None = None

    def run(self) -> signal.Signals | None:
        """Work until the study is finished, or return the signal that came first. Either way all is saved."""
        self._take_over()
        try:
            with self._signals_caught():
                while self._step():
                    self._report()
        finally:
            self._dismiss()
        self._output.save(self._ledger)
        self._report(final=True)
        return None if self._state.finished else self._signal

    def _take_over(self) -> None:
        """Segments left open belong to a runner that was killed. Running again also means: retry what failed."""
        cut_short = Outcome(status="interrupted")
        entries: list[Entry] = [Ended.of(segment, cut_short, time.time()) for segment in self._state.segments.values()]
        if (
            self._state.render_errors
            or any(run.failed or run.not_before for run in self._state.runs.values())
            or entries
        ):
            entries.append(Retried())
        self._store(self._state.record(entries))

    def _step(self) -> bool:
        if self._signal is None:
            self._store(advance(self._spec, self._state, time.time()))
            self._start_jobs()
        if self._state.finished or (self._signal and not self._busy):
            return False
        with suppress(Empty):
            self._receive(*self._messages.get(timeout=_TICK_SECONDS))
        return True

    def _store(self, entries: Sequence[Entry]) -> None:
        self._output.append(len(self._ledger), entries)
        self._ledger += entries
        self._news += filter(None, (describe(entry, self._state) for entry in entries))

    def _start_jobs(self) -> None:
        url = self._output.url
        owed: list[Started | RenderStarted] = [*self._state.segments.values(), *self._state.render_jobs.values()]
        for job in owed:
            if job not in self._busy.values() and self._signal is None:
                worker = self._worker()
                self._busy[worker] = job
                if isinstance(job, Started):
                    worker.send(segment_order(self._state, job, self._name, self._spec, url))
                else:
                    worker.send(render_order(self._state, job, url))
                if self._signal:  # it came while the worker was being made
                    worker.interrupt()

    def _worker(self) -> Worker:
        while self._idle:
            if (worker := self._idle.pop()).usable:
                return worker
            worker.close()
        at_once = min(self._spec.parallelism or 1, study_size(self._state).runs)
        return Worker(max(1, cpu_quota() // at_once), self._messages)

    def _receive(self, worker: Worker, message: Progress | Outcome | str) -> None:
        job = self._busy.get(worker)
        if isinstance(message, str):
            self._news += [] if message in self._warned else [message]  # every seed would say the same
            self._warned.add(message)
        elif isinstance(message, Progress):
            self._live |= {job.run: message} if isinstance(job, Started) else {}
        elif job is not None:
            del self._busy[worker]
            self._idle.append(worker)
            self._end(job, message)

    def _end(self, job: Started | RenderStarted, outcome: Outcome) -> None:
        if self._signal and outcome.status == "failed":  # most likely of the stop itself, so it costs no retry
            outcome = Outcome(status="interrupted", step=outcome.step)
        if isinstance(job, Started):
            self._live.pop(job.run, None)
            self._store(self._state.record([Ended.of(job, outcome, time.time())]))
        elif outcome.status != "interrupted":
            self._store(self._state.record([RenderEnded.of(job, outcome)]))

    def _report(self, final: bool = False) -> None:
        if self._on_progress and (final or self._news or time.monotonic() - self._reported >= _TICK_SECONDS):
            news, self._news, self._reported = self._news, [], time.monotonic()
            self._on_progress(snapshot(self._name, self._state, self._live, news))

    def _on_signal(self, number: int, _frame: object) -> None:
        again, self._signal = self._signal is not None, self._signal or signal.Signals(number)
        impatient = again and number == signal.SIGINT
        self._news += [] if again else ["stopping once checkpoints are saved (Ctrl-C again stops at once)"]
        for worker in list(self._busy):
            worker.kill() if impatient else worker.interrupt()

    @contextmanager
    def _signals_caught(self) -> Iterator[None]:
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, self._on_signal) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _dismiss(self) -> None:
        for worker in self._busy:
            worker.interrupt()
        for worker in (*self._busy, *self._idle):
            worker.close()
