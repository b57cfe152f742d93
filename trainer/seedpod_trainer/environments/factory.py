"""Choosing and making the `TeamBatch` for a task."""

import logging
import os
from collections.abc import Sequence
from typing import Any

from gymnasium.vector import VectorEnv

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import RANDOM_OPPONENT, SELF_OPPONENT, EnvironmentSpec
from seedpod_trainer.environments.batch import Heartbeat, TeamBatch
from seedpod_trainer.environments.built_in import BuiltInBatch
from seedpod_trainer.environments.global_streams import GlobalStream
from seedpod_trainer.environments.memory import WALKER_BYTES, CopySizeGauge, require_room
from seedpod_trainer.environments.parallel_api import SingleAgentAdapter, as_parallel_env, make_wrapped
from seedpod_trainer.environments.sequential import SequentialBatch
from seedpod_trainer.environments.single_agent import SingleAgentBatch
from seedpod_trainer.environments.turn_adapter import TurnAdapter
from seedpod_trainer.environments.turn_based import TurnBasedBatch
from seedpod_trainer.environments.vector import VectorBatch
from seedpod_trainer.environments.vector_setup import group_copies, warn_if_it_cannot_render, warn_of_own_threads
from seedpod_trainer.system.plugins import load_plugin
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
    stream = _seed_construction(task, seed)
    return as_parallel_env(make_wrapped(task, spec, render_mode)), stream.was_used()


def _seed_construction(task: str, seed: int) -> GlobalStream:
    GlobalStream(0).activate()  # what a module draws as it is imported must be the same in every process
    import_task_module(task)
    stream = GlobalStream(seed + _CONSTRUCTION_SEED_OFFSET)
    stream.activate()
    return stream


def make_training_batch(
    task: str,
    spec: EnvironmentSpec,
    seeds: Sequence[int],
    heartbeat: Heartbeat,
    trained: Snapshot | None = None,
    copies_in_pod: int = 0,
) -> TeamBatch:
    """An environment for each seed, not yet reset. Images are scaled as the `trained` policies had them.

    It is refused if `copies_in_pod`, the environments of all the pod's simulators, cannot fit in memory.
    """
    if is_batched(task, spec):
        require_room(copies_in_pod, WALKER_BYTES)
        return _make_built_in(task, spec, len(seeds))
    envs: list[Any] = []
    gauge = CopySizeGauge(copies_in_pod)

    def make(seed: int) -> Any:
        heartbeat()
        _seed_construction(task, seed)
        try:
            envs.append(make_wrapped(task, spec, None, len(seeds)))
        except Exception as error:
            if envs and not isinstance(error, SeedpodError):
                error.add_note(f"This was instance {len(envs) + 1} in its process. {ONE_INSTANCE_ADVICE}.")
            raise
        return envs[-1]

    try:
        _seed_construction(task, seeds[0])  # the threads that an import starts are not the environment's
        threads_before = _thread_count()
        first = make(seeds[0])
        if isinstance(first, VectorEnv):
            warn_if_it_cannot_render(task, first)
            if copies_in_pod > len(seeds):
                warn_of_own_threads(task, _thread_count() - threads_before)
            return VectorBatch(group_copies(task, spec, first, seeds, make), spec, trained)
        for seed in seeds[1:]:
            make(seed)
            gauge.check(len(envs))
        return batch_of(list(map(as_parallel_env, envs)), spec, heartbeat, trained)
    except BaseException:
        close_all(task, envs)
        raise


def make_evaluation_batch(
    task: str,
    spec: EnvironmentSpec,
    seeds: Sequence[int | None],
    heartbeat: Heartbeat,
    trained: Snapshot,
    opponent: str,
    render_mode: str | None = None,
) -> TeamBatch:
    """New environments that each play one episode of the `trained` policies."""
    if is_batched(task, spec, render_mode):
        check_opponent(task, opponent, takes_turns=False)
        return _make_built_in(task, spec, len(seeds))
    envs = []
    try:
        for seed in seeds:
            heartbeat()
            envs.append(make_instance(task, spec, seed or 0, render_mode)[0])
        check_opponent(task, opponent, isinstance(envs[0], TurnAdapter))
        return batch_of(envs, spec, heartbeat, trained, opponent)
    except BaseException:
        close_all(task, envs)
        raise


def batch_of(
    envs: list[Any],
    spec: EnvironmentSpec,
    heartbeat: Heartbeat,
    trained: Snapshot | None,
    opponent: str = SELF_OPPONENT,
) -> SequentialBatch:
    """The batch for these parallel environments."""
    if isinstance(envs[0], TurnAdapter):
        return TurnBasedBatch(envs, spec, heartbeat, trained, opponent)
    if isinstance(envs[0], SingleAgentAdapter):
        return SingleAgentBatch(envs, spec, heartbeat, trained)
    return SequentialBatch(envs, spec, heartbeat, trained)


def check_opponent(task: str, opponent: str, takes_turns: bool) -> None:
    if opponent != RANDOM_OPPONENT and not takes_turns:
        raise InputError(f"evaluation.opponent: {task} is not a turn-based game, so it has none. Remove the key.")
    if ":" in opponent:
        load_plugin(opponent, "evaluation.opponent")


def _make_built_in(task: str, spec: EnvironmentSpec, count: int) -> BuiltInBatch:
    with silenced():
        batched_task = make_batched_task(task, count)
    assert batched_task
    return BuiltInBatch(batched_task, spec)


def _thread_count() -> int:
    """Native threads too. Where the system does not list them, 0."""
    return len(os.listdir("/proc/self/task")) if os.path.isdir("/proc/self/task") else 0


def close_all(task: str, environments: Sequence[Any]) -> None:
    """Close instances or batches. A failure is only a warning: the work is done, and must not be lost over it."""
    for environment in environments:
        try:
            environment.close()
        except Exception as error:
            logging.getLogger("seedpod").warning("closing %s failed: %r", task, error)
