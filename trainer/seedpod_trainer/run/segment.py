"""The training loop."""

from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from seedpod_core.code import activated
from seedpod_core.errors import InputError
from seedpod_core.orders import Outcome, SegmentOrder
from seedpod_core.runs import RunStore
from seedpod_core.spec.train import TrainSpec
from seedpod_core.store import open_store
from seedpod_trainer.algorithms.ppo.initialization import new_state, taken_over
from seedpod_trainer.algorithms.ppo.state import TrainingState
from seedpod_trainer.collection.trajectories import Rollout
from seedpod_trainer.collection.workers.pool import SimulatorPool, share_of
from seedpod_trainer.distributed.group import Group, join_group
from seedpod_trainer.environments.batch import Team
from seedpod_trainer.reporting.display import Watcher
from seedpod_trainer.reporting.timing import Stopwatch
from seedpod_trainer.run.learner import SharedLearning
from seedpod_trainer.run.recorder import Chronicle
from seedpod_trainer.run.restore import Opening, open_run
from seedpod_trainer.system.stopping import Interrupted, StopRequest


@dataclass
class Segment:
    """One pod's part in training a run up to `order.until`."""

    order: SegmentOrder
    stop: StopRequest
    watcher: Watcher
    resumed_from: int = 0
    step: int = 0
    chronicle: Chronicle | None = None
    """Only the chief has one, and so only the chief writes."""

    def run(self) -> Outcome:
        """Train, or on a stop, save the last finished update. Failures are raised."""
        self._stopwatch, group = Stopwatch(), Group()
        self.order = self.order.model_copy(update={"output": open_store(self.order.output).url})
        try:
            group = join_group(self.stop, self._heartbeat)
            if group.size > 1:
                self.watcher.say(f"pod {group.rank + 1} of {group.size} has joined the group")
            opening = open_run(RunStore(self.order.output), self.order) if group.is_chief else Opening()
            opening = Opening.from_bytes(group.broadcast(opening.to_bytes()))
            self.step, self.resumed_from = opening.step, opening.step if opening.parent_step is None else 0
            outcome = opening.finished or self._train(group, opening)
        except Interrupted:
            outcome = Outcome(status="interrupted", step=self.step, error=self.stop.reason)
        group.close()
        return outcome

    def _heartbeat(self) -> None:
        self.stop.check()
        self.watcher.heartbeat()

    def _train(self, group: Group, opening: Opening) -> Outcome:
        order, spec = self.order, self.order.train
        environments = _own_environments(spec, group)
        # NumPy's threads would only spin beside the simulators and TensorFlow.
        with (
            activated(order.output, order.code, self.watcher.heartbeat),
            threadpool_limits(1),
            closing(SimulatorPool(spec, len(environments), self._heartbeat)) as simulators,
        ):
            state, seconds = _first_state(spec, simulators.start(environments, opening.step), opening)
            learning = SharedLearning(order, group, state, environments)
            if group.is_chief:
                self.chronicle = Chronicle(order, opening, seconds, self.watcher, self._stopwatch)
            self._stopwatch.lap("start")
            try:
                self._loop(group, learning, simulators)
                outcome = self.chronicle.complete(learning, simulators) if self.chronicle else None
            except BaseException as cause:
                if self.chronicle:
                    self.step = learning.state.step
                    self.chronicle.cut_short(learning, cause, self.stop.reason)
                raise
        if self.chronicle:
            self.chronicle.close(self._heartbeat)
        with suppress(Interrupted):  # all is stored by now
            group.broadcast(b"")  # the workers wait here, so that the group ends as one
        return outcome or Outcome(status="complete", step=self.step)

    def _loop(self, group: Group, learning: SharedLearning, simulators: SimulatorPool) -> None:
        spec, until, stopwatch, chronicle = self.order.train, self.order.until, self._stopwatch, self.chronicle

        starts = range(self.step, until, spec.rollout_size)
        ordered: deque[Callable[[], Rollout]] = deque()
        for index, step in enumerate(starts):
            # With overlap the next rollout is ordered before this one is in, so no simulator waits for a slower one.
            for start in starts[index + len(ordered) : index + 1 + spec.ppo.overlap]:
                ordered.append(simulators.collect(learning.snapshot, start, spec.ppo.rollout_steps))
            rollout = ordered.popleft()()
            stopwatch.lap_rollout(rollout.seconds)
            self.step = step + spec.rollout_size

            if chronicle:
                chronicle.before_update()
            episodes, measures = learning.learn(rollout)
            if chronicle:
                chronicle.note(episodes, measures | group.take_traffic())
            learning.publish()
            stopwatch.lap("update")

            if chronicle and self.step < until:
                chronicle.after_update(learning, simulators)


def _own_environments(spec: TrainSpec, group: Group) -> range:
    if spec.environment.count < group.size:
        raise InputError(f"environment.count: {spec.environment.count} is too few for {group.size} pods. Raise it.")
    return share_of(range(spec.environment.count), group.rank, group.size)


def _first_state(spec: TrainSpec, teams: dict[str, Team], opening: Opening) -> tuple[TrainingState, float]:
    """The state to start from, and the wall time that went into it."""
    state = new_state(spec, teams)
    if not opening.files:
        return state, 0.0
    stored, seconds = TrainingState.from_files(opening.files)
    everything = opening.resumes or (spec.init_from is not None and spec.init_from.keep == "everything")
    return taken_over(state, stored, everything, "task" if opening.resumes else "initFrom"), seconds * everything
