"""All of a pod's simulators, behind calls that return before their work is done."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import Any

from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.evaluation_plans import (
    EVALUATION_BATCH_SIZE,
    EvaluationPlan,
    Refusal,
    evaluation_plans,
    requested_workers,
    seed_batches,
)
from seedpod_trainer.collection.trajectories import Rollout
from seedpod_trainer.collection.workers.remote import RemoteSimulator, wait_for_results
from seedpod_trainer.environments.batch import Episode, Heartbeat, Team
from seedpod_trainer.environments.curriculum import SavedStates, Score
from seedpod_trainer.environments.errors import reporting_environment_errors

FIRST_EVALUATION_SEED = 1_000_000


def evaluation_seeds(episodes: int, first_seed: int | None = None) -> range:
    """The seed of each evaluation episode. By default every run uses the same ones, so that scores can be compared."""
    first = FIRST_EVALUATION_SEED if first_seed is None else first_seed
    return range(first, first + episodes)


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
        self._requested_workers = requested_workers(spec)
        workers = min(max_workers, self._requested_workers, spec.environment.count)
        self._spec = spec
        self._heartbeat = heartbeat
        self._size = max(1, workers)
        self._warnings: set[str] = set()
        self._remotes = [RemoteSimulator(spec, self._warn_once) for _ in range(workers)]
        self._evaluation_remotes: list[RemoteSimulator] = []
        self._plans = evaluation_plans(spec.environment.count, self._requested_workers, is_training=False)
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
        return self._submit_to(self._remotes[: len(arguments)], method, arguments)

    def _submit_to(
        self, remotes: Sequence[RemoteSimulator], method: str, arguments: Sequence[tuple[Any, ...]]
    ) -> Callable[[], list[Any]]:
        calls = [remote.call(method, own) for remote, own in zip(remotes, arguments, strict=True)]
        return lambda: wait_for_results(calls, [*self._remotes, *self._evaluation_remotes], self._heartbeat)

    def _warn_once(self, message: str) -> None:
        """Every simulator runs the same environment, and so has the same things to say."""
        if message not in self._warnings:
            self._warnings.add(message)
            logging.getLogger("seedpod").warning("%s", message)

    def start(
        self, indices: range, step: int, trained: Snapshot | None = None, saved: SavedStates | None = None
    ) -> dict[str, Team]:
        """Make the environments `indices`, seeded for a start at `step`.

        Give the `trained` policies, if there are any to go on from, so that images are scaled as they had them.
        """
        self._plans = evaluation_plans(len(indices), self._requested_workers, is_training=True)
        arguments = [
            (share_of(indices, index, self._size), step, trained, len(indices), saved) for index in range(self._size)
        ]
        wait = self._submit("start", arguments)
        teams: dict[str, Team] = wait()[0]  # every simulator has the same teams
        return teams

    def collect(self, snapshot: Snapshot, step: int, steps: int, score: Score | None = None) -> Callable[[], Rollout]:
        """Ask for `steps` steps of each environment, at the run's `step`. Call the result once, to wait for them."""
        wait = self._submit("collect", [(snapshot, step, steps, score)] * self._size)
        return lambda: Rollout.join(wait())

    def evaluate(self, snapshot: Snapshot, episodes: int, first_seed: int | None = None) -> list[Episode]:
        """Deterministic episodes on the fixed evaluation seeds, or on those from `first_seed` on."""
        seeds = evaluation_seeds(episodes, first_seed)
        while True:
            plan = self._plans[0]
            shares = self._evaluate_with(plan, snapshot, seeds)
            refusals = [share for share in shares if isinstance(share, Refusal)]
            if not refusals:
                if plan.warning:
                    self._warn_once(f"{self._spec.task} {plan.warning}")
                return [episode for share in shares for episode in share]
            if len(self._plans) == 1:
                raise refusals[0].error
            del self._plans[0]
            self._end_evaluation()

    def _evaluate_with(self, plan: EvaluationPlan, snapshot: Snapshot, seeds: range) -> list[Any]:
        """Each simulator's episodes, or its refusal."""
        simulators = min(self._size, len(seeds))
        if plan.replaces_training:
            simulators = 1
        elif plan.whole_batches:
            simulators = min(simulators, math.ceil(len(seeds) / EVALUATION_BATCH_SIZE))
        shares = [share_of(seeds, index, simulators) for index in range(simulators)]
        arguments = [(snapshot, seed_batches(seeds, own), plan) for own in shares]
        if not plan.own_processes:
            return self._submit("evaluate", arguments)()
        while len(self._evaluation_remotes) < simulators:
            self._evaluation_remotes.append(RemoteSimulator(self._spec, self._warn_once))
        return self._submit_to(self._evaluation_remotes[:simulators], "evaluate", arguments)()

    def _end_evaluation(self) -> None:
        """Close every instance that evaluation holds."""
        _close_remotes(self._evaluation_remotes)
        self._evaluation_remotes = []
        self._submit("end_evaluation", [()] * self._size)()

    def close(self) -> None:
        _close_remotes([*self._remotes, *self._evaluation_remotes])
        if self._local:
            self._local.close()


def _close_remotes(remotes: Sequence[RemoteSimulator]) -> None:
    for remote in remotes:
        remote.connection.close()  # first for all, so that they shut down at the same time
    for remote in remotes:
        remote.close()
