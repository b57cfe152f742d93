"""Making a simulator's share of a vector environment's copies, and saying before training what it cannot do."""

import logging
from collections.abc import Callable, Sequence

from gymnasium.vector import VectorEnv

from seedpod_core.errors import InputError
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.copies import Copies, can_reset_one_copy
from seedpod_trainer.tasks.catalog import find_factory
from seedpod_trainer.tasks.factories import accepts, signature

_log = logging.getLogger("seedpod")


def group_copies(
    task: str, spec: EnvironmentSpec, first: VectorEnv, seeds: Sequence[int], make: Callable[[int], VectorEnv]
) -> list[Copies]:
    """A copy for each seed: those of `first` and, if it has too few, of more that `make` gives for a seed."""
    time_limit = time_limit_to_apply(task, spec, first)
    size = first.num_envs
    if len(seeds) % size:
        _log.warning(
            "%s always has %d copies, but a simulator needs %d, so some are stepped for nothing. "
            "Give it a parameter num_envs, and leave that out of environment.args.",
            task,
            size,
            len(seeds),
        )
    groups = []
    for start in range(0, len(seeds), size):
        env = make(seeds[start]) if start else first
        groups.append(Copies(env, min(size, len(seeds) - start), time_limit))
    return groups


def time_limit_to_apply(task: str, spec: EnvironmentSpec, env: VectorEnv) -> int | None:
    """`environment.maxEpisodeSteps`, unless the task has taken it as an argument."""
    parameters = signature(find_factory(task)).parameters
    if not spec.max_episode_steps or ("num_envs" in parameters and "max_episode_steps" in parameters):
        return None
    if not can_reset_one_copy(env):
        raise InputError(
            f"environment.maxEpisodeSteps: {task} resets its copies itself, so seedpod cannot end their episodes. "
            "Set its own limit in environment.args, or give it a parameter max_episode_steps."
        )
    return spec.max_episode_steps


def warn_if_it_cannot_render(task: str, env: VectorEnv) -> None:
    can_be_asked = accepts(find_factory(task), "render_mode") and "rgb_array" in env.metadata.get("render_modes", ())
    if env.render_mode != "rgb_array" and not can_be_asked:
        _log.warning("%s cannot render, so it will train, but make no videos.", task)


def warn_of_own_threads(task: str, threads: int) -> None:
    """`threads` is how many were started while it was made, in one of several simulator processes."""
    if threads > 1 and "num_threads" not in signature(find_factory(task)).parameters:
        _log.warning(
            "%s starts %d threads in each simulator process, which compete for the cores. "
            "Give it a parameter num_threads, or set workers to 1.",
            task,
            threads,
        )
