"""All of a pod's simulators, behind calls that return before their work is done."""

from collections.abc import Callable, Sequence
from typing import Any

from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.quota import cpu_quota
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.trajectories import Rollout
from seedpod_trainer.collection.workers.remote import RemoteSimulator, results
from seedpod_trainer.environments.batch import Episode, Heartbeat, Team
from seedpod_trainer.environments.errors import blamed_on

FIRST_EVALUATION_SEED = 1_000_000
WAVE = 5  # fixed, so that a score does not depend on the number of workers


def evaluation_seeds(episodes: int) -> range:
    return range(FIRST_EVALUATION_SEED, FIRST_EVALUATION_SEED + episodes)


def share_of(whole: range, index: int, shares: int) -> range:
    """One of `shares` consecutive pieces of nearly equal size."""
    return whole[len(whole) * index // shares : len(whole) * (index + 1) // shares]


class SimulatorPool:
    """The spec's `workers`, up to `most`. With 0, one simulator in this process works when its result is asked for."""

    def __init__(self, spec: TrainSpec, most: int, heartbeat: Heartbeat) -> None:
        workers = min(most, cpu_quota() if spec.workers is None else spec.workers)
        self._spec, self._heartbeat, self._shares = spec, heartbeat, max(1, workers)
        self._remotes = [RemoteSimulator(spec) for _ in range(workers)]
        self._local = None
        if not workers:
            from seedpod_trainer.collection.simulator import Simulator  # brings in PyBullet

            self._local = Simulator(spec, heartbeat)

    def _call(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> Callable[[], list[Any]]:
        def run_here() -> list[Any]:
            with blamed_on(self._spec.task):
                return [getattr(self._local, method)(*arguments[0])]

        calls = [remote.call(method, own) for remote, own in zip(self._remotes, arguments, strict=False)]
        return run_here if self._local else lambda: results(calls, self._remotes, self._heartbeat)

    def start(self, indices: range, step: int) -> dict[str, Team]:
        """Make the environments `indices`, seeded for a start at `step`."""
        shares = [(share_of(indices, index, self._shares), step) for index in range(self._shares)]
        teams: dict[str, Team] = self._call("start", shares)()[0]
        return teams

    def collect(self, snapshot: Snapshot, step: int, steps: int) -> Callable[[], Rollout]:
        """Order `steps` steps of each environment, at the run's `step`. Call the result once, to wait for it."""
        pieces = self._call("collect", [(snapshot, step, steps)] * self._shares)
        return lambda: Rollout.join(pieces())

    def evaluate(self, snapshot: Snapshot, episodes: int) -> list[Episode]:
        """Deterministic episodes on the fixed evaluation seeds."""
        seeds = evaluation_seeds(episodes)
        starts = range(0, episodes, WAVE)
        shares = [
            (snapshot, [seeds[start : start + WAVE] for start in share_of(starts, index, self._shares)])
            for index in range(self._shares)
        ]
        return [episode for piece in self._call("evaluate", shares)() for episode in piece]

    def close(self) -> None:
        for remote in self._remotes:
            remote.connection.close()  # first for all, so that they wind down side by side
        for remote in self._remotes:
            remote.close()
        if self._local:
            self._local.close()
