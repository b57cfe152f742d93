"""The training loop. It knows no algorithm, and is the same on every pod."""

from seedpod_core.orders import Outcome
from seedpod_trainer.reporting.timing import Stopwatch
from seedpod_trainer.run.learner import Learner
from seedpod_trainer.run.recorder import Recorder
from seedpod_trainer.run.restore import StartingPoint
from seedpod_trainer.run.rollouts import RolloutSource


def train(
    start: StartingPoint,
    until: int,
    rollouts: RolloutSource,
    learner: Learner,
    recorder: Recorder,
    stopwatch: Stopwatch,
) -> Outcome:
    """Train from `start` to the step `until`. On pods other than the chief, `recorder` does nothing."""
    learner.restore(start)
    with recorder.recording(start):  # whatever goes wrong inside, the last finished update is saved
        stopwatch.lap("start")
        if learner.cloning_metrics:
            recorder.log_cloning(learner.cloning_metrics)
        elif start.weights_only:
            recorder.score_inherited_policy()
        while learner.step < until:
            rollout = rollouts.collect(learner.snapshot, learner.step, learner.score_for_curriculum())
            stopwatch.lap_rollout(rollout.seconds)

            recorder.await_checkpoint()  # for a second at most
            episodes, metrics = learner.update(rollout)
            recorder.log(episodes, metrics)
            learner.publish_snapshot()
            stopwatch.lap("update")

            if learner.step < until:
                score = recorder.evaluate_if_due()
                recorder.save_if_due(score)
        return recorder.finish()
