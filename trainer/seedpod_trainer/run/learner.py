"""How the pods of a run share the learning. A single pod is the trivial case of `gradients`."""

from dataclasses import replace

from seedpod_core.orders import SegmentOrder
from seedpod_core.policy.snapshot import Snapshot
from seedpod_trainer.algorithms.ppo.state import TrainingState
from seedpod_trainer.collection.trajectories import Rollout
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.environments.batch import Episode


class SharedLearning:
    """Under `experience` the chief learns from all pods' rollouts. Under `gradients` each pod learns from its own."""

    def __init__(self, order: SegmentOrder, group: Group, state: TrainingState, environments: range) -> None:
        # Only now, when the task has proved sound, is TensorFlow worth its seconds.
        from seedpod_trainer.algorithms.ppo.learner import Learner

        self.state, self.snapshot, self._group = state, state.snapshot, group
        self._pooled = order.sharing == "experience" and group.size > 1
        self.learner: Learner | None = None
        if not self._pooled:
            self.learner = Learner(order.train, state, environments, group)
        elif group.is_chief:
            self.learner = Learner(order.train, state, range(order.train.environment.count), Group())

    def learn(self, rollout: Rollout) -> tuple[list[Episode], dict[str, float]]:
        """Advance `state`. The chief gets every pod's finished episodes, and the update's measures."""
        if self._group.size > 1:
            sent = rollout if self._pooled else replace(rollout, trajectories={})
            whole = Rollout.join([sent, *map(Rollout.from_bytes, self._group.gather(sent.to_bytes())[1:])])
            rollout = whole if self._pooled else replace(rollout, episodes=whole.episodes)
        if self.learner is None:
            return [], {}
        self.state, measures = self.learner.update(self.state, rollout)
        return rollout.episodes, measures

    def publish(self) -> None:
        """Bring `snapshot` up to date on every pod."""
        self.snapshot = self.state.snapshot
        if self._pooled:
            payload = self.snapshot.to_bytes() if self._group.is_chief else b""
            self.snapshot = Snapshot.from_bytes(self._group.broadcast(payload))
