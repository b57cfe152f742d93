"""The batch for a spec: the built-in fast path where it is the same task, else the general one."""

from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.batch import Batch, Heartbeat
from seedpod_trainer.environments.built_in import BuiltInBatch
from seedpod_trainer.environments.parallel_api import make_world
from seedpod_trainer.environments.sequential import WorldBatch
from seedpod_trainer.tasks import make_native_batch, silenced


def make_batch(
    task: str, spec: EnvironmentSpec, count: int, heartbeat: Heartbeat, render_mode: str | None = None
) -> Batch:
    if not (spec.args or spec.wrappers or render_mode == "human"):
        with silenced():
            built_in = make_native_batch(task, count)
        if built_in is not None:
            return BuiltInBatch(built_in, spec)
    worlds = []
    for _ in range(count):
        heartbeat()
        worlds.append(make_world(task, spec, render_mode))
    return WorldBatch(worlds, spec, heartbeat)
