"""The learning side of a run: an algorithm for each policy, the run's step, and how its pods share the work."""

from dataclasses import replace

from seedpod_core.errors import InputError
from seedpod_core.policy.archive import add_prefix
from seedpod_core.policy.observations import Arrays
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.pods import Sharing
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.algorithms.base import Metrics
from seedpod_trainer.algorithms.compatibility import CheckpointMismatchError
from seedpod_trainer.algorithms.registry import make_algorithms, take_snapshot
from seedpod_trainer.collection.trajectories import Rollout
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.environments.batch import Episode, Team
from seedpod_trainer.run.checkpoint_files import CheckpointContents
from seedpod_trainer.run.restore import StartingPoint


class Learner:
    """With `experience` sharing, the chief learns from the rollouts of all pods and sends them its policies.

    With `gradients`, each pod learns from its own `environments`, and the algorithm adds up their gradients. A single
    pod is the trivial case of that.
    """

    snapshot: Snapshot
    """The policies that act, the same on every pod. It is set by `restore` and `publish_snapshot`."""

    def __init__(
        self, spec: TrainSpec, teams: dict[str, Team], group: Group, sharing: Sharing, environments: range
    ) -> None:
        self._spec = spec
        self._teams = teams
        self._group = group
        self._environments = environments
        self._shares_experience = sharing == "experience" and group.size > 1
        self._learns = group.is_chief or not self._shares_experience
        self._algorithms = make_algorithms(spec, teams)
        first_algorithm = next(iter(self._algorithms.values()))
        self.rollout_steps = first_algorithm.rollout_steps
        self.overlap = first_algorithm.overlap
        self.steps_per_update = spec.environment.count * self.rollout_steps
        self.step = 0

    def restore(self, start: StartingPoint) -> None:
        """Load the checkpoint to start from, if there is one, and get ready to learn."""
        if start.checkpoint:
            try:
                self._load(start.checkpoint, start.weights_only)
            except CheckpointMismatchError as error:
                setting = "task" if start.resumes else "initFrom"
                raise InputError(f"{setting}: {error}") from None
        for algorithm in self._algorithms.values():
            if not self._shares_experience:
                algorithm.start_learning(self._group, self._environments)
            elif self._learns:
                algorithm.start_learning(Group(), range(self._spec.environment.count))
        self._commit(start.step)
        self.snapshot = self._committed.snapshot

    def update(self, rollout: Rollout) -> tuple[list[Episode], Metrics]:
        """Learn from this pod's rollout. Returns, on the chief, every pod's finished episodes and the metrics."""
        rollout = self._gather(rollout)
        metrics: Metrics = {}
        if self._learns:
            for policy, algorithm in self._algorithms.items():
                own_metrics = algorithm.update(rollout.trajectories[policy], self.step)
                prefix = self._tag_prefix(algorithm.name, policy)
                metrics |= {f"{prefix}/{name}": value for name, value in own_metrics.items()}
        self._commit(self.step + self.steps_per_update)
        return rollout.episodes, metrics | self._group.take_traffic()

    def publish_snapshot(self) -> None:
        """Bring `snapshot` up to date on every pod."""
        self.snapshot = self._committed.snapshot
        if self._shares_experience:
            payload = self.snapshot.to_bytes() if self._group.is_chief else b""
            self.snapshot = Snapshot.from_bytes(self._group.broadcast(payload))

    def checkpoint(self, seconds: float) -> CheckpointContents:
        """The last finished update. `seconds` is the run's wall time so far."""
        return replace(self._committed, seconds=seconds)

    def histograms(self) -> Arrays:
        tagged: Arrays = {}
        for policy, algorithm in self._algorithms.items():
            for kind, arrays in algorithm.histograms().items():
                tagged |= add_prefix(self._tag_prefix(kind, policy), arrays)
        return tagged

    def _tag_prefix(self, first_part: str, policy: str) -> str:
        """A tag names its policy only if the run has several."""
        return f"{first_part}/{policy}" if len(self._teams) > 1 else first_part

    def _load(self, checkpoint: CheckpointContents, weights_only: bool) -> None:
        for name, algorithm in self._algorithms.items():
            if name not in checkpoint.states:
                stored_names = ", ".join(checkpoint.states)
                raise CheckpointMismatchError(f"the checkpoint has no policy {name!r}, only {stored_names}.")
            algorithm.restore(checkpoint.snapshot.actors[name], checkpoint.states[name], weights_only)

    def _commit(self, step: int) -> None:
        """Keep what a checkpoint of `step` would hold, so that an update that fails half-way spoils nothing."""
        states = {name: algorithm.state() for name, algorithm in self._algorithms.items()}
        self._committed = CheckpointContents(take_snapshot(self._algorithms, self._teams, step), states)
        self.step = step

    def _gather(self, own: Rollout) -> Rollout:
        """On the chief, add the other pods' episodes and, if they share experience, their trajectories."""
        if self._group.size == 1:
            return own
        sent = own if self._shares_experience else replace(own, trajectories={})
        others = [Rollout.from_bytes(payload) for payload in self._group.gather(sent.to_bytes())[1:]]
        joined = Rollout.join([sent, *others])
        return joined if self._shares_experience else replace(own, episodes=joined.episodes)
