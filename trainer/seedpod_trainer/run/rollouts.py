"""The rollouts of a segment, one after another."""

from collections import deque
from collections.abc import Callable

from seedpod_core.policy.snapshot import Snapshot
from seedpod_trainer.collection.trajectories import Rollout
from seedpod_trainer.collection.workers.pool import SimulatorPool
from seedpod_trainer.environments.curriculum import Score
from seedpod_trainer.run.learner import Learner


class RolloutSource:
    """Asks the simulators for each rollout that `learner` needs to reach the step `until`."""

    def __init__(self, simulators: SimulatorPool, learner: Learner, until: int) -> None:
        self._simulators = simulators
        self._steps_per_environment = learner.rollout_steps
        self._steps_per_update = learner.steps_per_update
        self._most_pending = 2 if learner.overlap else 1
        self._until = until
        self._pending: deque[Callable[[], Rollout]] = deque()

    def collect(self, snapshot: Snapshot, step: int, score: Score | None) -> Rollout:
        """Wait for the rollout that begins at `step`. `score` is the latest, for a curriculum.

        With overlap, the one after it is requested first. Simulators then work during the update, and none waits for
        a slower one.
        """
        remaining_starts = range(step, self._until, self._steps_per_update)
        for start in remaining_starts[len(self._pending) : self._most_pending]:
            self._pending.append(self._simulators.collect(snapshot, start, self._steps_per_environment, score))
        wait_for_rollout = self._pending.popleft()
        return wait_for_rollout()
