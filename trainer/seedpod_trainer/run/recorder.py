"""The chief's duties beside learning: evaluating, reporting and saving."""

import logging
import time
from collections.abc import Mapping, Sequence
from statistics import fmean

from seedpod_core.errors import SeedpodError
from seedpod_core.orders import Outcome, Progress, SegmentOrder
from seedpod_core.runs import Parent, RunStore
from seedpod_core.store import open_store
from seedpod_trainer.collection.workers.pool import SimulatorPool
from seedpod_trainer.environments.batch import Episode, Heartbeat
from seedpod_trainer.evaluation import scoring
from seedpod_trainer.reporting.display import Watcher
from seedpod_trainer.reporting.reporter import Reporter
from seedpod_trainer.reporting.timing import Stopwatch
from seedpod_trainer.reporting.writers import open_writers
from seedpod_trainer.run.learner import SharedLearning
from seedpod_trainer.run.provenance import provenance
from seedpod_trainer.run.restore import Opening
from seedpod_trainer.system.stopping import Interrupted

SAVE_SECONDS = 20  # after SIGTERM; a pod has 30 by default
_log = logging.getLogger("seedpod")


def _create(store: RunStore, order: SegmentOrder, opening: Opening) -> None:
    parent = None
    if order.train.init_from and opening.parent_step is not None:
        parent = Parent(run=open_store(order.train.init_from.run).url, step=opening.parent_step)
    store.create(order.train, order.labels, order.code, parent)


class Chronicle:
    """One attempt at a run, from its first write to its last."""

    def __init__(
        self, order: SegmentOrder, opening: Opening, seconds: float, watcher: Watcher, stopwatch: Stopwatch
    ) -> None:
        self._spec, self._until, self._stopwatch = order.train, order.until, stopwatch
        store, made_with = RunStore(order.output), provenance(order.train)
        if not store.exists():
            _create(store, order, opening)
        elif (before := store.record().provenance) and before.get("sourceHash") != made_with.get("sourceHash"):
            _log.warning("the source of %s has changed since this run last trained.", order.train.task)
        self._attempt = store.begin_attempt(order.train, opening.step, made_with)
        writers = open_writers(store, self._attempt, store.record(), opening.step)
        start = Progress(step=opening.step, until=order.until)
        self.reporter = Reporter(self._attempt, writers, watcher, stopwatch, start, seconds)
        self._saved_step = opening.step if opening.resumes else None
        self._saved_at = time.monotonic()
        verb = f"resuming at step {opening.step:,}" if opening.step else "starting"
        self.reporter.say(f"{order.train.task}, seed {order.train.seed}: {verb} in {store.url}")

    def note(self, episodes: Sequence[Episode], measures: Mapping[str, float]) -> None:
        self.reporter.note(scoring.means(episodes, "train", "info") | {"train/episodes": len(episodes), **measures})

    def _crossed(self, step: int, interval: int | None) -> bool:
        return interval is not None and step // interval > (step - self._spec.rollout_size) // interval

    def _evaluate(self, learning: SharedLearning, simulators: SimulatorPool) -> float:
        evaluation = self._spec.evaluation
        episodes = simulators.evaluate(learning.snapshot, evaluation.episodes)
        score = fmean(scoring.scores(episodes, evaluation.objective))
        self.reporter.note(scoring.means(episodes, "eval", "eval/info") | {"eval/score": score})
        if self._spec.logging.histograms and learning.learner:
            for writer in self.reporter.writers:
                writer.histograms(learning.state.step, learning.learner.histograms(learning.state))
        self._stopwatch.lap("evaluate")
        return score

    def _save(self, learning: SharedLearning, score: float | None = None, pinned: bool = False) -> None:
        state = learning.state
        self.reporter.flush(state.step)
        self._attempt.save_checkpoint(state.step, state.to_files(self.reporter.seconds), score, pinned)
        self._saved_step, self._saved_at = state.step, time.monotonic()

    def before_update(self) -> None:
        self._attempt.await_checkpoint()  # which has had the time of a rollout already
        self._stopwatch.lap("save")

    def after_update(self, learning: SharedLearning, simulators: SimulatorPool) -> None:
        step, checkpoints = learning.state.step, self._spec.checkpoints
        if self._crossed(step, self._spec.evaluation.every or max(1, self._spec.steps // 10)):
            self._save(learning, self._evaluate(learning, simulators))
        elif self._crossed(step, checkpoints.every) or time.monotonic() - self._saved_at >= checkpoints.every_seconds:
            self._save(learning)
        else:
            self.reporter.flush(step)
        self._stopwatch.lap("save")

    def complete(self, learning: SharedLearning, simulators: SimulatorPool) -> Outcome:
        score = self._evaluate(learning, simulators)
        self._save(learning, score, pinned=True)
        outcome = Outcome(status="complete", step=learning.state.step, score=score, seconds=self.reporter.seconds)
        self._attempt.save_result(self._until, outcome)
        self.reporter.say_time_spent()
        return outcome

    def cut_short(self, learning: SharedLearning, cause: BaseException, reason: str | None) -> None:
        """Save the last finished update, whatever went wrong after it."""
        state = learning.state
        self._attempt.log(f"error: {cause}" if isinstance(cause, Exception) else f"stopping: {reason or 'told to'}")
        try:
            if state.step != self._saved_step and not (isinstance(cause, Exception) and state.step == 0):
                self._save(learning)
            self._close_writers()
            self._attempt.close(SAVE_SECONDS)
        except SeedpodError as error:
            if not isinstance(cause, Exception):
                raise
            if str(error) != str(cause):
                _log.warning("%s", error)

    def _close_writers(self) -> None:
        for writer in self.reporter.writers:
            writer.close()

    def close(self, heartbeat: Heartbeat) -> None:
        """Wait until all is stored. After a stop, wait only for as long as a pod may."""
        self._close_writers()
        try:
            self._attempt.close(None, heartbeat)
        except Interrupted:
            self._attempt.close(SAVE_SECONDS)
