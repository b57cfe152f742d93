"""A simulator: it holds some of a run's environments, and collects rollouts and evaluation episodes from them."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Literal

import numpy as np

from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.collector import BatchCollector
from seedpod_trainer.collection.evaluation_plans import EvaluationPlan, Refusal, SeedBatch
from seedpod_trainer.collection.evaluator import (
    Evaluator,
    InstanceRefusedError,
    evaluation_environment,
    training_environment,
)
from seedpod_trainer.collection.exploration import Exploration
from seedpod_trainer.collection.trajectories import Rollout
from seedpod_trainer.collection.video_steps import RenderedStep, rendered_steps
from seedpod_trainer.environments.batch import Episode, Heartbeat, Team
from seedpod_trainer.environments.curriculum import Curriculum, SavedStates, Score
from seedpod_trainer.environments.errors import environment_error
from seedpod_trainer.environments.factory import (
    check_opponent,
    close_all,
    is_batched,
    make_evaluation_batch,
    make_training_batch,
)
from seedpod_trainer.environments.global_streams import global_generators_restored
from seedpod_trainer.environments.teams import check_spaces_match
from seedpod_trainer.system.plugins import load_plugin
from seedpod_trainer.system.source_tracking import note_environments_made_here
from seedpod_trainer.tasks.catalog import import_task_code


class Simulator:
    """Lives in a worker process of its own, or with `workers: 0` in the learner's process."""

    def __init__(self, spec: TrainSpec, heartbeat: Heartbeat) -> None:
        note_environments_made_here(spec)
        self._spec = spec
        self._heartbeat = heartbeat
        self._indices = range(0)
        self._collector: BatchCollector | None = None
        self._curriculum = Curriculum([], 0)
        self._saved: SavedStates | None = None
        self._evaluator: Evaluator | None = None
        self._video: Iterator[RenderedStep] = iter(())

    @global_generators_restored()
    def start(
        self,
        indices: range,
        step: int,
        trained: Snapshot | None = None,
        copies_in_pod: int = 0,
        saved: SavedStates | None = None,
    ) -> dict[str, Team]:
        """Make the run's environments `indices`, seeded for a start at `step`, for new policies or `trained` ones.

        `saved` is given when a run goes on, and holds what its environments saved.
        """
        spec = self._spec
        self._indices = indices
        seeds = [np.random.SeedSequence([spec.seed, index, step]) for index in indices]
        reset_seeds = [int(seed.generate_state(1)[0]) for seed in seeds]
        environment = training_environment(spec)
        batch = make_training_batch(spec.task, environment, reset_seeds, self._heartbeat, trained, copies_in_pod)
        exploration = {}
        for name, team in batch.teams.items():
            noise_seeds = [seed.spawn(1)[0] for seed in seeds]
            exploration[name] = Exploration(noise_seeds, len(team.agents), spec.network.noise_interval, batch.fps)
        self._collector = BatchCollector(batch, self._heartbeat, exploration)
        check_opponent(spec.task, spec.evaluation.opponent, batch.takes_turns)
        for wrapper in spec.evaluation.wrappers or ():  # a misspelt one must not wait for the first evaluation
            load_plugin(wrapper.name, "evaluation.wrappers")
        self._curriculum = Curriculum(batch.curriculum_layers(), indices.start)
        if saved is not None:
            self._curriculum.load(saved)
        self._curriculum.tell(step, max(spec.steps, 1))  # a curriculum divides by it
        batch.start(reset_seeds, auto_reset=True)
        return batch.teams

    @global_generators_restored()
    def collect(self, snapshot: Snapshot, step: int, steps: int, score: Score | None = None) -> Rollout:
        """`steps` steps of each environment, which is first told the run's `step` and its latest `score`."""
        assert self._indices, "start() comes first"
        if self._collector is None:  # an evaluation has closed the environments, to take their place
            self.start(self._indices, step, snapshot, saved=self._saved)
        assert self._collector
        self._curriculum.tell(step, self._spec.steps, score)
        rollout = self._collector.collect(snapshot, steps, self._spec.sequence_length)
        self._saved = self._curriculum.save()
        return replace(rollout, curriculum=self._saved)

    @contextmanager
    def evaluation_collector(
        self, snapshot: Snapshot, seeds: SeedBatch, render_mode: str | None = None
    ) -> Iterator[BatchCollector]:
        """A deterministic collector on new environments with the evaluation's arguments: one episode for each seed."""
        spec = self._spec
        environment = evaluation_environment(spec)
        arguments = (spec.task, environment, seeds, self._heartbeat, snapshot, spec.evaluation.opponent, render_mode)
        with global_generators_restored(), closing(make_evaluation_batch(*arguments)) as batch:
            check_spaces_match(snapshot, batch.teams)
            batch.start(seeds, auto_reset=False)
            yield BatchCollector(batch, self._heartbeat)

    @global_generators_restored()
    def evaluate(
        self, snapshot: Snapshot, seed_batches: Sequence[SeedBatch], plan: EvaluationPlan
    ) -> list[Episode] | Refusal:
        """One episode for each seed, in order, unless the environment allows no instances for them."""
        if is_batched(self._spec.task, evaluation_environment(self._spec)):
            # A walker's first episode differs from its later ones, and a new walker is cheap.
            return [episode for seeds in seed_batches for episode in self._play_on_new_batch(snapshot, seeds)]
        if plan.replaces_training:
            self._close_training()
        if self._evaluator is None:
            self._evaluator = Evaluator(self._spec, self._heartbeat, plan.width, plan.always_reuse)
        try:
            return self._evaluator.evaluate(snapshot, seed_batches)
        except InstanceRefusedError as refusal:
            assert refusal.__cause__
            return Refusal(environment_error(self._spec.task, refusal.__cause__))
        finally:
            if plan.replaces_training:
                self._evaluator.close()

    @global_generators_restored()
    def end_evaluation(self) -> bool:
        """Close the evaluation's environments. The result is only there because None is a worker's heartbeat."""
        if self._evaluator:
            self._evaluator.close()
        self._evaluator = None
        return True

    def import_task(self) -> bool:
        """Import the task's code, and make nothing."""
        import_task_code(self._spec.task)
        return True

    def video_steps(self, snapshot: Snapshot, seeds: Sequence[int]) -> Iterator[RenderedStep]:
        """The frames of one episode for each seed."""
        for seed in seeds:
            with self.evaluation_collector(snapshot, [seed], "rgb_array") as collector:
                yield from rendered_steps(self._spec.task, collector, snapshot, self._heartbeat)

    def start_video(self, snapshot: Snapshot, seeds: Sequence[int]) -> bool:
        """Begin `video_steps` for another process, which then takes them one by one from `next_video_step`."""
        self._video = self.video_steps(snapshot, seeds)
        return True

    def next_video_step(self) -> RenderedStep | Literal[False]:
        """False after the last one."""
        return next(self._video, False)

    @global_generators_restored()
    def close(self) -> None:
        self._video = iter(())  # which closes the environment of a video that was given up
        self.end_evaluation()
        self._close_training()

    def _play_on_new_batch(self, snapshot: Snapshot, seeds: SeedBatch) -> list[Episode]:
        with self.evaluation_collector(snapshot, seeds) as collector:
            for _ in collector.play(snapshot):
                pass
            return sorted(collector.take_episodes(), key=lambda episode: episode.environment)

    def _close_training(self) -> None:
        if self._collector:
            close_all(self._spec.task, [self._collector.batch])
        self._collector = None
