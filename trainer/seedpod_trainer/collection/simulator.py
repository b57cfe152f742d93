"""The work that one simulator does, in a process of its own or in the learner's."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np

from seedpod_core.errors import InputError
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.settings import merge
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.collector import Collector
from seedpod_trainer.collection.exploration import Exploration
from seedpod_trainer.collection.trajectories import Rollout
from seedpod_trainer.environments.batch import Episode, Heartbeat, Team
from seedpod_trainer.environments.factory import make_batch


class Simulator:
    """Some of a run's environments."""

    def __init__(self, spec: TrainSpec, heartbeat: Heartbeat) -> None:
        self._spec, self._heartbeat = spec, heartbeat
        self._collector: Collector | None = None

    def start(self, indices: range, step: int) -> dict[str, Team]:
        """Make the run's environments `indices`, seeded for a start at `step`."""
        spec = self._spec
        batch = make_batch(spec.task, spec.environment, len(indices), self._heartbeat)
        seeds = [np.random.SeedSequence([spec.seed, index, step]) for index in indices]
        exploration = {
            name: Exploration([seed.spawn(1)[0] for seed in seeds], len(team.agents), spec.network.noise_interval)
            for name, team in batch.teams.items()
        }
        self._collector = Collector(batch, self._heartbeat, exploration)
        batch.tell_progress(step, spec.steps)
        batch.start([int(seed.generate_state(1)[0]) for seed in seeds], repeat=True)
        return batch.teams

    def collect(self, snapshot: Snapshot, step: int, steps: int) -> Rollout:
        """`steps` steps of each environment, which is first told that the run is at `step`."""
        assert self._collector, "start() comes first"
        self._collector.batch.tell_progress(step, self._spec.steps)
        return self._collector.collect(snapshot, steps, self._spec.sequence_length)

    @contextmanager
    def trial(self, snapshot: Snapshot, seeds: Sequence[int], render_mode: str | None = None) -> Iterator[Collector]:
        """Fresh environments with the evaluation's arguments, each started on one deterministic episode."""
        spec = self._spec
        environment = spec.environment.model_copy(update={"args": merge(spec.environment.args, spec.evaluation.args)})
        with closing(make_batch(spec.task, environment, len(seeds), self._heartbeat, render_mode)) as batch:
            check_fit(snapshot, batch.teams)
            batch.start(seeds, repeat=False)
            yield Collector(batch, self._heartbeat)

    def evaluate(self, snapshot: Snapshot, waves: Sequence[Sequence[int]]) -> list[Episode]:
        """One episode for each seed, in order. The seeds of a wave are played side by side."""
        episodes = []
        for seeds in waves:
            with self.trial(snapshot, seeds) as collector:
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


def check_fit(snapshot: Snapshot, teams: dict[str, Team]) -> None:
    """Refuse a snapshot that was trained on other spaces."""
    for name, team in teams.items():
        design = snapshot.actors[name].design if name in snapshot.actors else None
        if not design or design.observations != team.observations or design.actions.outputs != team.actions.outputs:
            raise InputError(
                f"environment: the spaces of {team.agents[0]!r} are not the ones that the policy {name!r} was trained "
                "on. Change only settings that leave the spaces as they are."
            )
