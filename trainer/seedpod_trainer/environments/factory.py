"""Choosing and making the `TeamBatch` for a task."""

import logging
from collections.abc import Sequence
from typing import Any

from seedpod_core.errors import SeedpodError
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.batch import Heartbeat, TeamBatch
from seedpod_trainer.environments.built_in import BuiltInBatch
from seedpod_trainer.environments.global_streams import GlobalStream
from seedpod_trainer.environments.memory import WALKER_BYTES, CopySizeGauge, require_room
from seedpod_trainer.environments.parallel_api import make_parallel_env
from seedpod_trainer.environments.sequential import SequentialBatch
from seedpod_trainer.system.streams import silenced
from seedpod_trainer.tasks.catalog import has_batched_form, import_task_module, make_batched_task

ONE_INSTANCE_ADVICE = (
    "If it allows one instance in a process, set workers and environment.count to the same number. "
    "If it allows only a few in all, lower environment.count"
)
_CONSTRUCTION_SEED_OFFSET = 2**32  # so that a constructor and the reset after it draw different numbers


def is_batched(task: str, spec: EnvironmentSpec, render_mode: str | None = None) -> bool:
    """Whether the task's fast batched form is used. That takes no arguments or wrappers, and opens no window."""
    return has_batched_form(task) and not (spec.args or spec.wrappers or render_mode == "human")


def make_instance(task: str, spec: EnvironmentSpec, seed: int, render_mode: str | None = None) -> tuple[Any, bool]:
    """One parallel environment, made with the global generators seeded, and whether making it drew from them."""
    GlobalStream(0).activate()  # what a module draws as it is imported must be the same in every process
    import_task_module(task)
    stream = GlobalStream(seed + _CONSTRUCTION_SEED_OFFSET)
    stream.activate()
    env = make_parallel_env(task, spec, render_mode)
    return env, stream.was_used()


def make_batch(
    task: str,
    spec: EnvironmentSpec,
    seeds: Sequence[int],
    heartbeat: Heartbeat,
    render_mode: str | None = None,
    trained: Snapshot | None = None,
    copies_in_pod: int = 0,
) -> TeamBatch:
    """An environment for each seed, not yet reset. Images are scaled as the `trained` policies had them.

    It is refused if `copies_in_pod`, the environments of all the pod's simulators, cannot fit in memory.
    """
    if is_batched(task, spec, render_mode):
        require_room(copies_in_pod, WALKER_BYTES)
        with silenced():
            batched_task = make_batched_task(task, len(seeds))
        assert batched_task
        return BuiltInBatch(batched_task, spec)
    envs: list[Any] = []
    gauge = CopySizeGauge(copies_in_pod)
    try:
        for seed in seeds:
            heartbeat()
            try:
                env, _ = make_instance(task, spec, seed, render_mode)
            except Exception as error:
                if envs and not isinstance(error, SeedpodError):
                    error.add_note(f"This was instance {len(envs) + 1} in its process. {ONE_INSTANCE_ADVICE}.")
                raise
            envs.append(env)
            gauge.check(len(envs))
        return SequentialBatch(envs, spec, heartbeat, trained)
    except BaseException:
        close_all(task, envs)
        raise


def close_all(task: str, environments: Sequence[Any]) -> None:
    """Close instances or batches. A failure is only a warning: the work is done, and must not be lost over it."""
    for environment in environments:
        try:
            environment.close()
        except Exception as error:
            logging.getLogger("seedpod").warning("closing %s failed: %r", task, error)
