"""An algorithm at work in a run: its step, its snapshot, and how the run's pods share the learning."""

from dataclasses import replace

from seedpod_core.errors import InputError
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.pods import Sharing
from seedpod_trainer.algorithms.base import Algorithm, Metrics
from seedpod_trainer.algorithms.compatibility import CheckpointMismatchError
from seedpod_trainer.collection.trajectories import Rollout
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.environments.batch import Episode
from seedpod_trainer.run.checkpoint_files import CheckpointContents
from seedpod_trainer.run.restore import StartingPoint


class Learner:
    """With `experience` sharing, the chief learns from the rollouts of all pods and sends them its policies.

    With `gradients`, each pod learns from its own `environments`, and the algorithm adds up their gradients. A single
    pod is the trivial case of that.
    """

    snapshot: Snapshot
    """The policies that act, the same on every pod. It is set by `restore` and `publish_snapshot`."""

    def __init__(self, algorithm: Algorithm, group: Group, sharing: Sharing, environments: range) -> None:
        self.algorithm = algorithm
        self.step = 0
        self.steps_per_update = algorithm.spec.environment.count * algorithm.rollout_steps
        self._group = group
        self._environments = environments
        self._shares_experience = sharing == "experience" and group.size > 1
        self._learns = group.is_chief or not self._shares_experience

    def restore(self, start: StartingPoint) -> None:
        """Load the checkpoint to start from, if there is one, and get ready to learn."""
        if start.checkpoint:
            try:
                self.algorithm.restore(start.checkpoint.snapshot.actors, start.checkpoint.state, start.weights_only)
            except CheckpointMismatchError as error:
                setting = "task" if start.resumes else "initFrom"
                raise InputError(f"{setting}: {error}") from None
        self.step = start.step
        self.snapshot = self.algorithm.snapshot(self.step)
        if not self._shares_experience:
            self.algorithm.start_learning(self._group, self._environments)
        elif self._learns:
            self.algorithm.start_learning(Group(), range(self.algorithm.spec.environment.count))

    def update(self, rollout: Rollout) -> tuple[list[Episode], Metrics]:
        """Learn from this pod's rollout. Returns, on the chief, every pod's finished episodes and the metrics."""
        rollout = self._gather(rollout)
        metrics = self.algorithm.update(rollout.trajectories, self.step) if self._learns else {}
        self.step += self.steps_per_update
        return rollout.episodes, metrics | self._group.take_traffic()

    def publish_snapshot(self) -> None:
        """Bring `snapshot` up to date on every pod."""
        self.snapshot = self.algorithm.snapshot(self.step)
        if self._shares_experience:
            payload = self.snapshot.to_bytes() if self._group.is_chief else b""
            self.snapshot = Snapshot.from_bytes(self._group.broadcast(payload))

    def checkpoint(self, seconds: float) -> CheckpointContents:
        """The last finished update. `seconds` is the run's wall time so far."""
        return CheckpointContents(self.algorithm.snapshot(self.step), self.algorithm.state(), seconds)

    def _gather(self, own: Rollout) -> Rollout:
        """On the chief, add the other pods' episodes and, if they share experience, their trajectories."""
        if self._group.size == 1:
            return own
        sent = own if self._shares_experience else replace(own, trajectories={})
        others = [Rollout.from_bytes(payload) for payload in self._group.gather(sent.to_bytes())[1:]]
        joined = Rollout.join([sent, *others])
        return joined if self._shares_experience else replace(own, episodes=joined.episodes)
