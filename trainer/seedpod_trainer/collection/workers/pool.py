"""All of a pod's simulators, behind calls that return before their work is done."""

from collections.abc import Callable, Sequence
from typing import Any

from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.quota import cpu_quota
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.trajectories import Rollout
from seedpod_trainer.collection.workers.remote import RemoteSimulator, wait_for_results
from seedpod_trainer.environments.batch import Episode, Heartbeat, Team
from seedpod_trainer.environments.errors import reporting_environment_errors

FIRST_EVALUATION_SEED = 1_000_000
# How many evaluation episodes are played side by side. Fixed, so that a score does not depend on the number of workers.
EVALUATION_BATCH_SIZE = 5


def evaluation_seeds(episodes: int) -> range:
    """The seed of each evaluation episode. Every run uses the same ones, so that scores can be compared."""
    return range(FIRST_EVALUATION_SEED, FIRST_EVALUATION_SEED + episodes)


def share_of(whole: range, index: int, shares: int) -> range:
    """Piece `index` of `whole`, cut into `shares` consecutive pieces of nearly equal size."""
    start = len(whole) * index // shares
    stop = len(whole) * (index + 1) // shares
    return whole[start:stop]


class SimulatorPool:
    """As many simulator processes as the spec's `workers`, but no more than `max_workers`.

    With none, there is one simulator in this process, which does a call's work when its result is asked for.
    """

    def __init__(self, spec: TrainSpec, max_workers: int, heartbeat: Heartbeat) -> None:
        requested = cpu_quota() if spec.workers is None else spec.workers
        workers = min(max_workers, requested)
        self._spec = spec
        self._heartbeat = heartbeat
        self._size = max(1, workers)
        self._remotes = [RemoteSimulator(spec) for _ in range(workers)]
        self._local = None
        if not workers:
            from seedpod_trainer.collection.simulator import Simulator  # brings in PyBullet

            self._local = Simulator(spec, heartbeat)

    def _submit(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> Callable[[], list[Any]]:
        """Call a method of each `Simulator` with its own arguments. Returns a function that waits for the results."""

        def run_locally() -> list[Any]:
            with reporting_environment_errors(self._spec.task):
                return [getattr(self._local, method)(*arguments[0])]

        if self._local:
            return run_locally
        calls = [remote.call(method, own) for remote, own in zip(self._remotes, arguments, strict=True)]
        return lambda: wait_for_results(calls, self._remotes, self._heartbeat)

    def start(self, indices: range, step: int) -> dict[str, Team]:
        """Make the environments `indices`, seeded for a start at `step`."""
        arguments = [(share_of(indices, index, self._size), step) for index in range(self._size)]
        wait = self._submit("start", arguments)
        teams: dict[str, Team] = wait()[0]  # every simulator has the same teams
        return teams

    def collect(self, snapshot: Snapshot, step: int, steps: int) -> Callable[[], Rollout]:
        """Ask for `steps` steps of each environment, at the run's `step`. Call the result once, to wait for them."""
        wait = self._submit("collect", [(snapshot, step, steps)] * self._size)
        return lambda: Rollout.join(wait())

    def evaluate(self, snapshot: Snapshot, episodes: int) -> list[Episode]:
        """Deterministic episodes on the fixed evaluation seeds."""
        seeds = evaluation_seeds(episodes)
        batch_starts = range(0, episodes, EVALUATION_BATCH_SIZE)
        arguments = []
        for index in range(self._size):
            own_starts = share_of(batch_starts, index, self._size)
            seed_batches = [seeds[start : start + EVALUATION_BATCH_SIZE] for start in own_starts]
            arguments.append((snapshot, seed_batches))
        wait = self._submit("evaluate", arguments)
        return [episode for share in wait() for episode in share]

    def close(self) -> None:
        for remote in self._remotes:
            remote.connection.close()  # first for all, so that they shut down at the same time
        for remote in self._remotes:
            remote.close()
        if self._local:
            self._local.close()
