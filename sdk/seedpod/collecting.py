"""The trainer's collector, by itself."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Any, Self

from seedpod.runs import Task, train_block
from seedpod_core.errors import InputError
from seedpod_core.policy.trained_policy import Policy
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.sizes import MemoryEstimate, MemoryLimits
from seedpod_trainer.algorithms.registry import untrained_snapshot
from seedpod_trainer.collection.trajectories import Rollout
from seedpod_trainer.collection.workers.pool import SimulatorPool
from seedpod_trainer.environments.teams import check_spaces_match
from seedpod_trainer.networks.sizes import policy_size


class Collector:
    """Gathers trajectories of a task, with no learner and no TensorFlow. Use it in a `with` block.

    Actions are sampled from `policy`, or without one, from an untrained policy. `settings` holds keys of the `train`
    block: `environment.count`, `seed` and `workers` are the ones that matter most.
    """

    def __init__(self, task: Task, policy: Policy | None = None, settings: Mapping[str, Any] | None = None) -> None:
        spec = resolve(train_block(task, settings))
        environments = range(spec.environment.count)
        limits = MemoryLimits.here()
        MemoryEstimate(spec).require_fit_without_learning(limits)
        with ExitStack() as stack:
            self._simulators = stack.enter_context(closing(SimulatorPool(spec, len(environments), lambda: None)))
            teams = self._simulators.start(environments, 0, policy.snapshot if policy else None)
            self._memory = MemoryEstimate(spec, policies=[policy_size(spec.network, team) for team in teams.values()])
            if policy is None:
                self._memory.require_fit_without_learning(limits)
            self._snapshot = policy.snapshot if policy else untrained_snapshot(spec, teams)
            check_spaces_match(self._snapshot, teams)
            self.close = stack.pop_all().close

    def collect(self, steps: int) -> Rollout:
        """The next `steps` steps of every environment. Episodes carry on from call to call."""
        if steps < 1:
            raise InputError(f"steps: {steps} is too few. Give 1 or more.")
        self._memory.require_fit_without_learning(MemoryLimits.here(), steps)
        wait_for_rollout = self._simulators.collect(self._snapshot, self._snapshot.step, steps)
        return wait_for_rollout()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
