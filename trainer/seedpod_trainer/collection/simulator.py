"""A simulator: it holds some of a run's environments, and collects rollouts and evaluation episodes from them."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np

from seedpod_core.errors import InputError
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.settings import merge
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.collector import BatchCollector
from seedpod_trainer.collection.exploration import Exploration
from seedpod_trainer.collection.trajectories import Rollout
from seedpod_trainer.environments.batch import Episode, Heartbeat, Team
from seedpod_trainer.environments.factory import make_batch


class Simulator:
    """Lives in a worker process of its own, or with `workers: 0` in the learner's process."""

    def __init__(self, spec: TrainSpec, heartbeat: Heartbeat) -> None:
        self._spec = spec
        self._heartbeat = heartbeat
        self._collector: BatchCollector | None = None

    def start(self, indices: range, step: int) -> dict[str, Team]:
        """Make the run's environments `indices`, seeded for a start at `step`."""
        spec = self._spec
        batch = make_batch(spec.task, spec.environment, len(indices), self._heartbeat)
        seeds = [np.random.SeedSequence([spec.seed, index, step]) for index in indices]
        exploration = {}
        for name, team in batch.teams.items():
            noise_seeds = [seed.spawn(1)[0] for seed in seeds]
            exploration[name] = Exploration(noise_seeds, len(team.agents), spec.network.noise_interval)
        self._collector = BatchCollector(batch, self._heartbeat, exploration)
        batch.set_progress(step, spec.steps)
        reset_seeds = [int(seed.generate_state(1)[0]) for seed in seeds]
        batch.start(reset_seeds, auto_reset=True)
        return batch.teams

    def collect(self, snapshot: Snapshot, step: int, steps: int) -> Rollout:
        """`steps` steps of each environment, which is first told that the run is at `step`."""
        assert self._collector, "start() comes first"
        self._collector.batch.set_progress(step, self._spec.steps)
        return self._collector.collect(snapshot, steps, self._spec.sequence_length)

    @contextmanager
    def evaluation_collector(
        self, snapshot: Snapshot, seeds: Sequence[int], render_mode: str | None = None
    ) -> Iterator[BatchCollector]:
        """A deterministic collector on new environments with the evaluation's arguments: one episode for each seed."""
        spec = self._spec
        args = merge(spec.environment.args, spec.evaluation.args)
        environment = spec.environment.model_copy(update={"args": args})
        with closing(make_batch(spec.task, environment, len(seeds), self._heartbeat, render_mode)) as batch:
            check_spaces_match(snapshot, batch.teams)
            batch.start(seeds, auto_reset=False)
            yield BatchCollector(batch, self._heartbeat)

    def evaluate(self, snapshot: Snapshot, seed_batches: Sequence[Sequence[int]]) -> list[Episode]:
        """One episode for each seed, in order. The seeds of one batch are played side by side."""
        episodes = []
        for seeds in seed_batches:
            with self.evaluation_collector(snapshot, seeds) as collector:
                for _ in collector.play(snapshot):
                    pass
                episodes += sorted(collector.take_episodes(), key=lambda episode: episode.environment)
        return episodes

    def close(self) -> None:
        try:
            if self._collector:
                self._collector.batch.close()
        except Exception as error:  # the work is done, and must not be lost over this
            logging.getLogger("seedpod").warning("closing %s failed: %r", self._spec.task, error)


def check_spaces_match(snapshot: Snapshot, teams: dict[str, Team]) -> None:
    """Refuse a snapshot that was trained on other spaces."""
    for name, team in teams.items():
        actor = snapshot.actors.get(name)
        matches = (
            actor is not None
            and actor.design.observations == team.observations
            and actor.design.actions.outputs == team.actions.outputs
        )
        if not matches:
            raise InputError(
                f"environment: the spaces of {team.agents[0]!r} are not the ones that the policy {name!r} was trained "
                "on. Change only settings that leave the spaces as they are."
            )
