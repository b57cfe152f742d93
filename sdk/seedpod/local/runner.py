"""Carries out a study's ledger with processes on this machine. Every decision is the planner's.

A job is an open entry of the ledger: a segment (one stretch of a run's training), or the rendering of some videos.
"""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from seedpod.local.ledger_progress import news_line, study_state
from seedpod.progress.state import StudyState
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
from seedpod_core.video_failures import describe_failed_videos
from seedpod_trainer.system.trainer_process import MessageQueue, TrainerMessage, TrainerProcess

_BYTES_PER_JOB = 2**30
_TICK_SECONDS = 0.25

_Job = Started | RenderStarted


def max_parallel_jobs(spec: StudySpec) -> int:
    """How many jobs fit this machine at once."""
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    by_memory = memory_bytes // _BYTES_PER_JOB
    by_cores = cpu_quota() // (spec.train.workers or 1)  # unset or 0, a run needs at least one core
    return max(1, min(by_cores, by_memory, spec.parallelism or by_cores))


class LocalRunner:
    """Takes a study on from the end of its ledger, until it is finished or a signal stops it."""

    def __init__(
        self,
        name: str,
        spec: StudySpec,
        output: StudyOutput,
        ledger: list[Entry],
        on_state: Callable[[StudyState], None] | None,
        news: Sequence[str] = (),
    ) -> None:
        self._name = name
        self._spec = spec.model_copy(update={"parallelism": max_parallel_jobs(spec)})
        self._output = output
        self._ledger = ledger
        self._state = fold(ledger)
        self._on_state = on_state
        self._messages: MessageQueue = SimpleQueue()
        self._busy: dict[TrainerProcess, _Job] = {}
        self._idle: list[TrainerProcess] = []
        self._live_progress: dict[str, Progress] = {}
        self._news = list(news)
        self._seen_warnings: set[str] = set()
        self._reported_at = 0.0
        self._stop_signal: signal.Signals | None = None

    def run(self) -> signal.Signals | None:
        """Work until the study is finished, or return the signal that came first. Either way all is saved."""
        self._recover()
        try:
            with self._handling_signals():
                while self._tick():
                    self._report_if_due()
        finally:
            self._close_trainers()
        self._output.save(self._ledger)
        if self._state.finished and self._state.render_errors:
            summary = describe_failed_videos(self._state.render_errors).splitlines()[0]
            self._news.append(f"warning: {summary} (the same command tries final videos again)")
        self._report()
        return None if self._state.finished else self._stop_signal

    def _recover(self) -> None:
        """Close the segments that a killed runner left open, and give whatever failed another try."""
        interrupted = Outcome(status="interrupted")
        open_segments = self._state.segments.values()
        entries: list[Entry] = [Ended.of(segment, interrupted, time.time()) for segment in open_segments]
        has_failed_runs = any(run.failed or run.not_before for run in self._state.runs.values())
        if entries or has_failed_runs or self._state.render_errors:
            entries.append(Retried())
        self._record(entries)

    def _tick(self) -> bool:
        """Plan, start jobs, and handle at most one message. Returns whether there is more to do."""
        if self._stop_signal is None:
            self._append_to_ledger(advance(self._spec, self._state, time.time()))
            self._start_jobs()
        has_stopped = self._stop_signal is not None and not self._busy
        if self._state.finished or has_stopped:
            return False
        with suppress(Empty):
            trainer, message = self._messages.get(timeout=_TICK_SECONDS)
            self._handle_message(trainer, message)
        return True

    def _record(self, entries: list[Entry]) -> None:
        self._append_to_ledger(self._state.record(entries))

    def _append_to_ledger(self, entries: Sequence[Entry]) -> None:
        """Store entries that the state has already taken in."""
        self._output.append(len(self._ledger), entries)
        self._ledger += entries
        for entry in entries:
            if line := news_line(entry, self._state):
                self._news.append(line)

    def _start_jobs(self) -> None:
        open_jobs: list[_Job] = [*self._state.segments.values(), *self._state.render_jobs.values()]
        for job in open_jobs:
            if job not in self._busy.values() and self._stop_signal is None:
                self._start_job(job)

    def _start_job(self, job: _Job) -> None:
        trainer = self._free_trainer()
        self._busy[trainer] = job
        if isinstance(job, Started):
            trainer.send(segment_order(self._state, job, self._name, self._spec, self._output.url))
        else:
            trainer.send(render_order(self._state, job, self._output.url))
        if self._stop_signal:  # it came while the process was being started
            trainer.interrupt()

    def _free_trainer(self) -> TrainerProcess:
        """An idle trainer, or a new one with its share of the cores."""
        while self._idle:
            trainer = self._idle.pop()
            if trainer.is_reusable:
                return trainer
            trainer.close()
        parallel_jobs = min(self._spec.parallelism or 1, study_size(self._state).runs)
        cpus = max(1, cpu_quota() // parallel_jobs)
        return TrainerProcess(cpus, self._messages)

    def _handle_message(self, trainer: TrainerProcess, message: TrainerMessage) -> None:
        job = self._busy.get(trainer)
        if isinstance(message, str):
            if message not in self._seen_warnings:  # every seed would give the same warning
                self._seen_warnings.add(message)
                self._news.append(message)
                if self._on_state is None:  # nothing shows the news
                    logging.getLogger("seedpod").warning("%s", message.removeprefix("warning: "))
        elif isinstance(message, Progress):
            if isinstance(job, Started):
                self._live_progress[job.run] = message
        elif job is not None:
            del self._busy[trainer]
            self._idle.append(trainer)
            self._end_job(job, message)

    def _end_job(self, job: _Job, outcome: Outcome) -> None:
        if self._stop_signal and outcome.status == "failed":  # the stop is the likely cause, so it costs no retry
            outcome = Outcome(status="interrupted", step=outcome.step)
        if isinstance(job, Started):
            self._live_progress.pop(job.run, None)
            self._record([Ended.of(job, outcome, time.time())])
        elif outcome.status != "interrupted":
            self._record([RenderEnded.of(job, outcome)])

    def _report_if_due(self) -> None:
        if self._news or time.monotonic() - self._reported_at >= _TICK_SECONDS:
            self._report()

    def _report(self) -> None:
        if self._on_state is None:
            return
        news, self._news = self._news, []
        self._reported_at = time.monotonic()
        self._on_state(study_state(self._name, self._output.url, self._state, self._live_progress, news))

    def _on_signal(self, number: int, _frame: object) -> None:
        is_first = self._stop_signal is None
        if is_first:
            self._stop_signal = signal.Signals(number)
            self._news.append("stopping once checkpoints are saved (Ctrl-C again stops at once)")
        for trainer in list(self._busy):
            if number == signal.SIGINT and not is_first:
                trainer.kill()
            else:
                trainer.interrupt()

    @contextmanager
    def _handling_signals(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():  # only the main thread may set handlers
            yield
            return
        previous = {number: signal.signal(number, self._on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _close_trainers(self) -> None:
        for trainer in self._busy:
            trainer.interrupt()
        for trainer in (*self._busy, *self._idle):
            trainer.close()
