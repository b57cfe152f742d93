"""Everything that the training loop does besides learning: logging, evaluating and saving."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from statistics import fmean

from seedpod_core.errors import SeedpodError
from seedpod_core.fine_tuning import describe_differences
from seedpod_core.orders import Outcome, Progress, SegmentOrder
from seedpod_core.runs import Parent, RunStore
from seedpod_trainer.algorithms.base import Metrics
from seedpod_trainer.collection.workers.pool import SimulatorPool
from seedpod_trainer.environments.batch import Episode, Heartbeat
from seedpod_trainer.environments.curriculum import Score
from seedpod_trainer.evaluation import scoring
from seedpod_trainer.reporting.display import Display
from seedpod_trainer.reporting.reporter import Reporter
from seedpod_trainer.reporting.timing import Stopwatch
from seedpod_trainer.reporting.writers import open_writers
from seedpod_trainer.run.learner import Learner
from seedpod_trainer.run.provenance import provenance
from seedpod_trainer.run.restore import StartingPoint
from seedpod_trainer.run.source_recorder import SourceRecorder
from seedpod_trainer.system.source_tracking import SourceTracker, not_tracking
from seedpod_trainer.system.stopping import Interrupted

SAVE_SECONDS = 20  # allowed for the last uploads after SIGTERM; a pod has 30 by default
_log = logging.getLogger("seedpod")


class Recorder:
    """The recorder of every pod but the chief. It does nothing, so that only the chief writes."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self.steps_per_second = 0.0
        """The attempt's speed, once `recording` has ended."""

    @contextmanager
    def recording(self, start: StartingPoint) -> Iterator[None]:
        """Begin an attempt at the run. If the body raises, save the last finished update."""
        yield

    def await_checkpoint(self) -> None:
        """Let the last checkpoint reach the store before the next update. It has had the time of a rollout already."""

    def log(self, episodes: Sequence[Episode], metrics: Metrics) -> None:
        """Add an update's training episodes and metrics to the row of its step."""

    def log_cloning(self, metrics: Metrics) -> None:
        """Log how the cloning went, and score and save its policy as the checkpoint of step 0."""

    def score_inherited_policy(self) -> None:
        """Score and save the parent's policy as the checkpoint of step 0, which fine-tuning is measured against."""

    def evaluate_if_due(self) -> float | None:
        """The current policy's score, if the last update passed a multiple of `evaluation.every`."""
        return None

    def save_if_due(self, score: float | None) -> None:
        """Write the step's row of metrics, and a checkpoint if it has a score or enough steps or time have passed."""

    def finish(self) -> Outcome:
        """Evaluate and save the final policy, and store the segment's outcome."""
        return Outcome(status="complete", step=self._learner.step)

    def close(self, heartbeat: Heartbeat) -> None:
        """Wait until everything is stored. Once `heartbeat` is interrupted, wait only for as long as a pod may."""


class ChiefRecorder(Recorder):
    """Writes one attempt at a run, from its record to its outcome."""

    def __init__(
        self,
        learner: Learner,
        order: SegmentOrder,
        simulators: SimulatorPool,
        display: Display,
        stopwatch: Stopwatch,
        source_tracker: SourceTracker,
    ) -> None:
        super().__init__(learner)
        self._order = order
        self._spec = order.train
        self._simulators = simulators
        self._display = display
        self._stopwatch = stopwatch
        self._source_tracker = source_tracker
        self._ends_run = order.until >= order.train.steps
        self._has_named_opponent = False
        self._unchecked_info_metrics = order.train.info_metrics

    @contextmanager
    def recording(self, start: StartingPoint) -> Iterator[None]:
        self._begin_attempt(start)
        try:
            yield
        except BaseException as cause:
            self._save_after(cause)
            raise
        finally:
            self.steps_per_second = self._reporter.progress.steps_per_second

    def await_checkpoint(self) -> None:
        self._source.warn_of_changes()
        self._attempt.await_checkpoint()
        self._stopwatch.lap("save")

    def log(self, episodes: Sequence[Episode], metrics: Metrics) -> None:
        self._source.save(self._learner.step)
        self._reporter.add(scoring.means(episodes, "train", "info"))
        self._reporter.add({"train/episodes": len(episodes), **metrics})

    def log_cloning(self, metrics: Metrics) -> None:
        self._reporter.add(metrics)
        if self._order.until:  # or `finish` does it
            self._save(self._evaluate(), pinned=True)

    def score_inherited_policy(self) -> None:
        self._save(self._evaluate())

    def evaluate_if_due(self) -> float | None:
        interval = self._spec.evaluation.every or max(1, self._spec.steps // 10)
        return self._evaluate() if self._passed_multiple_of(interval) else None

    def save_if_due(self, score: float | None) -> None:
        checkpoints = self._spec.checkpoints
        due_by_steps = checkpoints.every is not None and self._passed_multiple_of(checkpoints.every)
        due_by_time = time.monotonic() - self._saved_at >= checkpoints.every_seconds
        if score is not None or due_by_steps or due_by_time:
            self._save(score)
        else:
            self._reporter.write_row(self._learner.step)
        self._stopwatch.lap("save")

    def finish(self) -> Outcome:
        score = self._evaluate()
        notes = self._reporter.add_diagnosis(self._spec, self._learner.step) if self._ends_run else []
        self._save(score, pinned=True)
        for note in notes:
            self._reporter.print(f"note: {note}")
        outcome = Outcome(status="complete", step=self._learner.step, score=score, seconds=self._reporter.seconds)
        self._attempt.save_result(self._order.until, outcome)
        self._reporter.print_time_spent()
        return outcome

    def close(self, heartbeat: Heartbeat) -> None:
        self._reporter.close()
        try:
            self._attempt.close(None, heartbeat)
        except Interrupted:
            self._attempt.close(SAVE_SECONDS)

    def _begin_attempt(self, start: StartingPoint) -> None:
        spec = self._spec
        store = RunStore(self._order.output)
        made_with = provenance(spec)
        if not store.exists():
            self._create_run(store, start)
        self._attempt = store.begin_attempt(spec, start.step, made_with)
        self._source = SourceRecorder(self._source_tracker, store, self._attempt, spec, made_with.get("sourceHash"))
        self._source.begin(start.step)
        if start.checkpoint and start.checkpoint.replay:
            self._learner.note_stored_chunks(set(store.files.names("replay/")))
        with not_tracking():
            writers = open_writers(store, self._attempt, store.record(), start.step)
        progress = Progress(step=start.step, until=self._order.until)
        self._reporter = Reporter(self._attempt, writers, self._display, self._stopwatch, progress, start.seconds)
        if start.resumes and self._ends_run:
            self._reporter.remember(store.metrics())
        self._saved_step = start.step if start.resumes else None
        self._saved_at = time.monotonic()
        verb = f"resuming at step {start.step:,}" if start.step else "starting"
        self._reporter.print(f"{spec.task}, seed {spec.seed}: {verb} in {store.url}")
        if start.parent_step is not None:
            self._reporter.print(f"It starts from step {start.parent_step:,} of {start.source}")
            for line in describe_differences(RunStore(start.source).record().train, spec):
                self._reporter.print(line)

    def _create_run(self, store: RunStore, start: StartingPoint) -> None:
        parent = None if start.parent_step is None else Parent(run=start.source, step=start.parent_step)
        store.create(self._spec, self._order.labels, self._order.code, parent)

    def _passed_multiple_of(self, interval: int) -> bool:
        step = self._learner.step
        previous_step = step - self._learner.steps_per_update
        return step // interval > previous_step // interval

    def _evaluate(self) -> float:
        evaluation = self._spec.evaluation
        episodes = self._simulators.evaluate(self._learner.snapshot, evaluation.episodes)
        self._source.save(self._learner.step)
        if episodes[0].opponent and not self._has_named_opponent:
            self._display.print(f"Scores are against the opponent {episodes[0].opponent}, from each side in turn.")
            self._has_named_opponent = True
        self._warn_of_unseen_info_keys(episodes)
        score = fmean(scoring.scores(episodes, evaluation.objective))
        self._learner.score = Score(self._learner.step, score)
        self._reporter.add(scoring.means(episodes, "eval", "eval/info") | {"eval/score": score})
        if self._spec.logging.histograms:
            self._reporter.write_histograms(self._learner.step, self._learner.histograms())
        self._stopwatch.lap("evaluate")
        return score

    def _warn_of_unseen_info_keys(self, episodes: Sequence[Episode]) -> None:
        """A misspelt key would otherwise give a sum of 0 for ever."""
        for metric in self._unchecked_info_metrics:
            key = metric.rpartition("/")[0]
            if not any(key in episode.info or episode.info.get(metric) for episode in episodes):
                _log.warning("%s: no evaluation episode had a number %r in `info`. Check its spelling.", metric, key)
        self._unchecked_info_metrics = []

    def _save(self, score: float | None = None, pinned: bool = False) -> None:
        step = self._learner.step
        self._reporter.write_row(step)
        write_chunk = partial(self._attempt.save_replay_chunk, heartbeat=self._display.heartbeat)
        contents = self._learner.checkpoint(self._reporter.seconds, write_chunk)
        self._attempt.save_checkpoint(step, contents.to_files(), score, pinned, contents.chunk_names)
        self._saved_step = step
        self._saved_at = time.monotonic()

    def _save_after(self, cause: BaseException) -> None:
        """Save the last finished update after a failure or an interruption."""
        failed = isinstance(cause, Exception)
        self._attempt.log(f"error: {cause}" if failed else f"stopping: {str(cause) or 'told to'}")
        step = self._learner.step
        failed_at_once = failed and step == 0  # untrained weights are no checkpoint to resume or score
        try:
            if step != self._saved_step and not failed_at_once:
                self._save()
            self._reporter.close()
            self._attempt.close(SAVE_SECONDS)
        except SeedpodError as storage_error:
            if not failed:
                raise
            # The first failure is the one to report.
            if str(storage_error) != str(cause):
                _log.warning("%s", storage_error)
