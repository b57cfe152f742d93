"""The learning side of a run: an algorithm for each policy, the run's step, and how its pods share the work."""

from collections.abc import Callable, Collection
from dataclasses import replace

from seedpod_core.errors import InputError
from seedpod_core.policy.archive import add_prefix
from seedpod_core.policy.observations import Arrays
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.quota import require_memory
from seedpod_core.spec.algorithm_checks import check_sharing
from seedpod_core.spec.pods import Sharing
from seedpod_core.spec.train import TrainSpec
from seedpod_core.store import open_store
from seedpod_trainer.algorithms.base import Metrics
from seedpod_trainer.algorithms.compatibility import CheckpointMismatchError
from seedpod_trainer.algorithms.registry import make_algorithms, take_snapshot
from seedpod_trainer.collection.trajectories import Rollout
from seedpod_trainer.demonstrations.reading import read_demonstrations
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.environments.batch import Episode, Heartbeat, Team
from seedpod_trainer.environments.curriculum import SavedStates, Score
from seedpod_trainer.run.checkpoint_files import CheckpointContents
from seedpod_trainer.run.curriculum_state import CurriculumState, broadcast_score, gather_states
from seedpod_trainer.run.replay_storage import StoredBuffer
from seedpod_trainer.run.restore import StartingPoint


class Learner:
    """With `experience` sharing, the chief learns from the rollouts of all pods and sends them its policies.

    With `gradients`, each pod learns from its own `environments`, and the algorithm adds up their gradients. A single
    pod is the trivial case of that.
    """

    snapshot: Snapshot
    """The policies that act, the same on every pod. It is set by `restore` and `publish_snapshot`."""

    def __init__(
        self,
        spec: TrainSpec,
        teams: dict[str, Team],
        group: Group,
        sharing: Sharing,
        environments: range,
        heartbeat: Heartbeat,
    ) -> None:
        check_sharing(spec.algorithm, sharing, group.size)
        self._heartbeat = heartbeat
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
        self.cloning_metrics: Metrics = {}
        """On the chief, how the cloning went, if this segment began with it."""
        self.score: Score | None = None
        """On the chief, that of the latest evaluation."""
        self._curriculum_states: SavedStates | None = None
        self._buffers = self._fit_replay_buffers() if self._learns else {}

    def use_demonstrations(self, run_url: str, clones: bool) -> None:
        """Before `restore`. Only the chief reads the dataset and, if it `clones`, sends the others the result."""
        ((policy, algorithm),) = self._algorithms.items()
        payload = b""
        if self._group.is_chief:
            episodes = read_demonstrations(self._spec, run_url, self._teams[policy], self._heartbeat)
            algorithm.keep_demonstrations(episodes)
            if clones:
                metrics = algorithm.clone(episodes, self._heartbeat)
                self.cloning_metrics = {f"cloning/{name}": value for name, value in metrics.items()}
                self._commit(0)
                payload = StartingPoint(files=self._committed.to_files()).to_bytes()
        if clones:
            cloned = StartingPoint.from_bytes(self._group.broadcast(payload)).checkpoint
            assert cloned
            self._load(cloned, weights_only=False)

    def restore(self, start: StartingPoint) -> None:
        """Load the checkpoint to start from, if there is one, and get ready to learn."""
        if start.checkpoint:
            try:
                self._load(start.checkpoint, start.weights_only)
            except CheckpointMismatchError as error:
                setting = "task" if start.resumes else "initFrom"
                raise InputError(f"{setting}: {error}") from None
            if not start.weights_only:
                self._load_replay(start.checkpoint, start.source)
        if start.curriculum:
            self._curriculum_states = start.curriculum.states
            self.score = start.curriculum.score
        for algorithm in self._algorithms.values():
            if not self._shares_experience:
                algorithm.start_learning(self._group, self._environments)
            elif self._learns:
                algorithm.start_learning(Group(), range(self._spec.environment.count))
        self._commit(start.step)
        self.snapshot = self._committed.snapshot

    def update(self, rollout: Rollout) -> tuple[list[Episode], Metrics]:
        """Learn from this pod's rollout. Returns, on the chief, every pod's finished episodes and the metrics."""
        states = None if rollout.curriculum is None else gather_states(rollout.curriculum, self._group)
        rollout = self._gather(rollout)
        metrics: Metrics = {}
        if self._learns:
            for policy, algorithm in self._algorithms.items():
                own_metrics = algorithm.update(rollout.trajectories[policy], self.step)
                prefix = self._tag_prefix(algorithm.name, policy)
                metrics |= {f"{prefix}/{name}": value for name, value in own_metrics.items()}
        self._commit(self.step + self.steps_per_update)
        self._curriculum_states = states
        return rollout.episodes, metrics | self._group.take_traffic()

    def publish_snapshot(self) -> None:
        """Bring `snapshot` up to date on every pod."""
        self.snapshot = self._committed.snapshot
        if self._shares_experience:
            payload = self.snapshot.to_bytes() if self._group.is_chief else b""
            self.snapshot = Snapshot.from_bytes(self._group.broadcast(payload))

    def score_for_curriculum(self) -> Score | None:
        """The latest score, the same on every pod. Pods exchange it only once they know of a curriculum."""
        if self._group.size == 1:
            return self.score
        return None if self._curriculum_states is None else broadcast_score(self.score, self._group)

    def checkpoint(self, seconds: float, write_chunk: Callable[[bytes], str]) -> CheckpointContents:
        """The last finished update, after passing its new experience to `write_chunk`. `seconds` is the wall time."""
        replay = {key: buffer.save(write_chunk) for key, buffer in self._buffers.items()}
        states = self._curriculum_states
        curriculum = None if states is None else CurriculumState(states, self.score)
        return replace(self._committed, seconds=seconds, replay=replay, curriculum=curriculum)

    def note_stored_chunks(self, names: Collection[str]) -> None:
        """Say which replay chunks the run's own store has. The next checkpoint writes any others that it needs."""
        for buffer in self._buffers.values():
            buffer.forget_unless_stored(names)

    def histograms(self) -> Arrays:
        tagged: Arrays = {}
        for policy, algorithm in self._algorithms.items():
            for kind, arrays in algorithm.histograms().items():
                tagged |= add_prefix(self._tag_prefix(kind, policy), arrays)
        return tagged

    def close(self) -> None:
        for algorithm in self._algorithms.values():
            algorithm.close()

    def _tag_prefix(self, first_part: str, policy: str) -> str:
        """A tag names its policy only if the run has several."""
        return f"{first_part}/{policy}" if len(self._teams) > 1 else first_part

    def _load(self, checkpoint: CheckpointContents, weights_only: bool) -> None:
        if checkpoint.algorithm != self._spec.algorithm:
            raise CheckpointMismatchError(
                f"the checkpoint was trained with {checkpoint.algorithm}, and {self._spec.algorithm} cannot use its "
                "networks. Use the same algorithm, or `seedpod record` its episodes as demonstrations."
            )
        for name, algorithm in self._algorithms.items():
            if name not in checkpoint.states:
                stored_names = ", ".join(checkpoint.states)
                raise CheckpointMismatchError(f"the checkpoint has no policy {name!r}, only {stored_names}.")
            algorithm.restore(checkpoint.snapshot.actors[name], checkpoint.states[name], weights_only)

    def _load_replay(self, checkpoint: CheckpointContents, run_url: str) -> None:
        for key, buffer in self._buffers.items():
            buffer.load(open_store(run_url), checkpoint.replay.get(key, []), self._heartbeat)

    def _fit_replay_buffers(self) -> dict[str, StoredBuffer]:
        """Shrink each buffer to what the run can fill, and refuse buffers that would outgrow the memory."""
        buffers = {}
        settings = set()
        needed_bytes = 0
        for policy, algorithm in self._algorithms.items():
            transitions = (self._spec.steps + self.steps_per_update) * len(self._teams[policy].agents)
            for name, buffer in algorithm.replay_buffers().items():
                rows = buffer.rows
                rows.capacity = min(rows.capacity, 2 * transitions)  # a one-step episode takes two rows
                # Only rows that are written take memory, and that is at least one for each transition.
                needed_bytes += min(rows.capacity, transitions) * rows.bytes_per_row
                settings.add(name)
                buffers[f"{policy}/{name}"] = StoredBuffer(rows)
        if buffers:
            require_memory(needed_bytes, ", ".join(sorted(settings)), "the replay buffer")
        return buffers

    def _commit(self, step: int) -> None:
        """Keep what a checkpoint of `step` would hold, so that an update that fails half-way spoils nothing."""
        states = {name: algorithm.state() for name, algorithm in self._algorithms.items()}
        snapshot = take_snapshot(self._algorithms, self._teams, step)
        self._committed = CheckpointContents(snapshot, states, self._spec.algorithm)
        for buffer in self._buffers.values():
            buffer.commit()
        self.step = step

    def _gather(self, own: Rollout) -> Rollout:
        """On the chief, add the other pods' episodes and, if they share experience, their trajectories."""
        if self._group.size == 1:
            return own
        sent = own if self._shares_experience else replace(own, trajectories={})
        others = [Rollout.from_bytes(payload) for payload in self._group.gather(sent.to_bytes())[1:]]
        joined = Rollout.join([sent, *others])
        return joined if self._shares_experience else replace(own, episodes=joined.episodes)
