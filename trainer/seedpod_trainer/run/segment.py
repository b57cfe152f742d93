"""One pod's part in a segment: the stretch of a run from its latest checkpoint to the step that an order names."""

from contextlib import closing, suppress

from threadpoolctl import threadpool_limits

from seedpod_core.code import activated
from seedpod_core.errors import InputError, out_of_memory
from seedpod_core.orders import Outcome, SegmentOrder
from seedpod_core.runs import RunStore
from seedpod_core.runs.setting_aside import set_aside
from seedpod_core.spec.sizes import MemoryEstimate, MemoryLimits
from seedpod_core.store import open_store
from seedpod_trainer.collection.workers.pool import SimulatorPool, share_of
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.distributed.joining import join_group
from seedpod_trainer.networks.sizes import policy_size
from seedpod_trainer.reporting.display import Display
from seedpod_trainer.reporting.timing import Stopwatch
from seedpod_trainer.run.curriculum_state import CurriculumState
from seedpod_trainer.run.learner import Learner
from seedpod_trainer.run.loop import train
from seedpod_trainer.run.recorder import ChiefRecorder, Recorder
from seedpod_trainer.run.restore import StartingPoint, find_starting_point
from seedpod_trainer.run.rollouts import RolloutSource
from seedpod_trainer.system.source_tracking import tracking
from seedpod_trainer.system.stopping import Interrupted, StopRequest


class Segment:
    """Sets up what the training loop needs, runs it, and takes everything down again."""

    def __init__(self, order: SegmentOrder, stop: StopRequest, display: Display) -> None:
        # An absolute path, because shipped code changes the working directory.
        self._order = order.model_copy(update={"output": open_store(order.output).url})
        self._stop = stop
        self._display = display
        self._stopwatch = Stopwatch()
        self._step = 0
        self.resumed_from = 0
        """The step of the run's own checkpoint that it went on from, or 0."""
        self.steps_per_second = 0.0

    def run(self) -> Outcome:
        """Train, or on a stop request, save the last finished update. Failures are raised."""
        group = Group()
        try:
            group = join_group(self._stop, self._heartbeat)
            if group.size > 1:
                self._display.print(f"pod {group.rank + 1} of {group.size} has joined the group")
            start = self._agree_on_start(group)
            outcome = start.finished or self._train(group, start)
        except Interrupted:
            outcome = Outcome(status="interrupted", step=self._step, error=self._stop.reason)
        except Exception as error:
            # TensorFlow's class is told by its name, since importing it takes seconds.
            if isinstance(error, MemoryError) or type(error).__name__ == "ResourceExhaustedError":
                raise out_of_memory(error) from error
            raise
        group.close()
        return outcome

    def _heartbeat(self) -> None:
        self._stop.check()
        self._display.heartbeat()

    def _agree_on_start(self, group: Group) -> StartingPoint:
        """Only the chief reads the store."""
        payload = b""
        if group.is_chief:
            labels = self._order.labels
            if labels and labels.redone:
                set_aside(RunStore(self._order.output), labels, self._heartbeat)
            payload = find_starting_point(RunStore(self._order.output), self._order).to_bytes()
        start = StartingPoint.from_bytes(group.broadcast(payload))
        self._step = start.step
        if start.parent_step is None:
            self.resumed_from = start.step
        return start

    def _train(self, group: Group, start: StartingPoint) -> Outcome:
        order, spec = self._order, self._order.train
        environments = _own_environments(spec.environment.count, group)
        limits = MemoryLimits.here()
        MemoryEstimate(spec, group.size, order.sharing).require_fit(limits)
        with (
            activated(order.output, order.code, self._display.heartbeat),
            tracking(spec, trains=True) as source_tracker,
            threadpool_limits(1),  # NumPy's threads would only spin beside the simulators and TensorFlow
            closing(SimulatorPool(spec, len(environments), self._heartbeat)) as simulators,
        ):
            trained = start.checkpoint.snapshot if start.checkpoint else None
            saved = (start.curriculum or CurriculumState()).states if start.step else None
            teams = simulators.start(environments, start.step, trained, saved)
            policies = [policy_size(spec.network, team) for team in teams.values()]
            MemoryEstimate(spec, group.size, order.sharing, policies).require_fit(limits)
            learner = Learner(spec, teams, group, order.sharing, environments, self._heartbeat)
            if spec.demonstrations:
                self._display.print(f"reading the demonstrations in {spec.demonstrations.data}")
                learner.use_demonstrations(order.output, clones=not start.checkpoint)
            rollouts = RolloutSource(simulators, learner, order.until)
            recorder = Recorder(learner)
            if group.is_chief:
                recorder = ChiefRecorder(learner, order, simulators, self._display, self._stopwatch, source_tracker)
            try:
                outcome = train(start, order.until, rollouts, learner, recorder, self._stopwatch)
            finally:
                self._step = max(start.step, learner.step)
                self.steps_per_second = recorder.steps_per_second
                learner.close()
        recorder.close(self._heartbeat)
        with suppress(Interrupted):  # everything is stored by now
            group.broadcast(b"")  # the workers wait here for the chief, so that the group ends as one
        return outcome


def _own_environments(count: int, group: Group) -> range:
    if count < group.size:
        raise InputError(f"environment.count: {count} is too few for {group.size} pods. Raise it.")
    return share_of(range(count), group.rank, group.size)
