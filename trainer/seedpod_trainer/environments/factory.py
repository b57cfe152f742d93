"""Choosing and making the `Batch` for a task."""

from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.batch import Batch, Heartbeat
from seedpod_trainer.environments.built_in import BuiltInBatch
from seedpod_trainer.environments.parallel_api import make_parallel_env
from seedpod_trainer.environments.sequential import SequentialBatch
from seedpod_trainer.system.streams import silenced
from seedpod_trainer.tasks import make_batched_task


def make_batch(
    task: str, spec: EnvironmentSpec, count: int, heartbeat: Heartbeat, render_mode: str | None = None
) -> Batch:
    """`count` environments: the task's fast batched form if it can be used, and otherwise separate copies."""
    # A batched task takes no arguments or wrappers, and opens no window.
    needs_separate_copies = spec.args or spec.wrappers or render_mode == "human"
    if not needs_separate_copies:
        with silenced():
            batched_task = make_batched_task(task, count)
        if batched_task is not None:
            return BuiltInBatch(batched_task, spec)
    envs = []
    for _ in range(count):
        heartbeat()
        envs.append(make_parallel_env(task, spec, render_mode))
    return SequentialBatch(envs, spec, heartbeat)
