"""Playing a video's episodes in a simulator process, where a hang can be timed out and a crash harms nothing else."""

import logging
from collections.abc import Generator
from contextlib import closing
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.video_steps import RenderedStep
from seedpod_trainer.collection.workers.remote import RemoteSimulator, wait_for_results
from seedpod_trainer.environments.batch import Heartbeat
from seedpod_trainer.environments.errors import reporting_environment_errors
from seedpod_trainer.environments.frames import UnusableFrameError

Steps = Generator[RenderedStep, None, None]


def play_episodes(spec: TrainSpec, snapshot: Snapshot, seeds: range, heartbeat: Heartbeat) -> Steps:
    """The rendered steps of an episode for each seed. Close the generator, to end its process."""
    with closing(_play_in_subprocess(spec, snapshot, seeds, heartbeat)) as steps:
        try:
            first = next(steps)
        except InputError as error:
            # With `workers: 0` the task may exist in this process alone, as one that a notebook defines does.
            if spec.workers != 0 or isinstance(error, UnusableFrameError):
                raise
        else:
            yield first
            yield from steps
            return
    yield from _play_here(spec, snapshot, seeds, heartbeat)


def _play_in_subprocess(spec: TrainSpec, snapshot: Snapshot, seeds: range, heartbeat: Heartbeat) -> Steps:
    with closing(RemoteSimulator(spec, logging.getLogger("seedpod").warning, own_group=True)) as remote:

        def call(method: str, *arguments: Any) -> Any:
            return wait_for_results([remote.call(method, arguments)], [remote], heartbeat)[0]

        call("import_task")  # on its own, since the first call may take longer than the time-out
        call("start_video", snapshot, seeds)
        while step := call("next_video_step"):
            yield step


def _play_here(spec: TrainSpec, snapshot: Snapshot, seeds: range, heartbeat: Heartbeat) -> Steps:
    from seedpod_trainer.collection.simulator import Simulator  # brings in PyBullet

    with reporting_environment_errors(spec.task):
        yield from Simulator(spec, heartbeat).video_steps(snapshot, seeds)
