"""Calling the class or function that makes a task, and recognising what it returns."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
from gymnasium.vector import VectorEnv

from seedpod_core.errors import InputError
from seedpod_trainer.tasks import old_gym
from seedpod_trainer.tasks.user_batch import Batch, BatchEnv

Factory = Callable[..., Any]


class Request(NamedTuple):
    """What seedpod asks of a task, besides the user's arguments. Only a task with many copies takes the last two."""

    render_mode: str | None = None
    copies: int = 1
    time_limit: int | None = None


def call_factory(task: str, factory: Factory, args: dict[str, Any], request: Request) -> Any:
    """A Gymnasium, vector or PettingZoo environment."""
    if not callable(factory):
        raise InputError(f"task: {task} is not a class or a function. Name one that returns an environment.")
    if request.render_mode and accepts(factory, "render_mode"):
        args = args | {"render_mode": request.render_mode}
    parameters = signature(factory).parameters
    if "num_envs" in parameters:
        # There is a simulator process for each core, so threads inside one would only compete with the others.
        offered = {"num_envs": request.copies, "num_threads": 1, "max_episode_steps": request.time_limit}
        sized = {name: value for name, value in offered.items() if name in parameters and value} | args
        check_arguments(task, factory, sized)
        env = factory(**sized)
        if isinstance(env, Batch):
            return BatchEnv(env, sized["num_envs"], request.time_limit)
        if isinstance(env, VectorEnv) or sized == args:
            return _adapt(task, env, request.render_mode)
        _adapt(task, env, None).close()  # one environment, to which `num_envs` means something else
    check_arguments(task, factory, args)
    return _adapt(task, factory(**args), request.render_mode)


def signature(factory: Factory) -> inspect.Signature:
    try:
        return inspect.signature(factory)
    except ValueError:  # classes written in C have none
        return inspect.signature(lambda **args: None)


def accepts(factory: Factory, name: str) -> bool:
    """Whether `factory` can be given a keyword argument called `name`."""
    parameters = signature(factory).parameters
    return name in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def check_arguments(task: str, factory: Factory, args: dict[str, Any]) -> None:
    """Refuse arguments before the call, so that a TypeError inside the user's code is not mistaken for them."""
    try:
        signature(factory).bind(**args)
    except TypeError as error:
        known = ", ".join(name for name in signature(factory).parameters if name != "render_mode") or "none"
        raise InputError(f"environment.args: {task} {error}. Its arguments are: {known}.") from None


def _adapt(task: str, env: Any, render_mode: str | None) -> Any:
    if isinstance(env, gymnasium.Env | VectorEnv) or hasattr(env, "possible_agents"):
        return env
    if isinstance(env, Batch):
        raise InputError(f"task: {task} returns a seedpod.Batch, so it needs a parameter num_envs: how many copies.")
    if hasattr(env, "num_envs") and hasattr(env, "step_wait"):
        raise InputError(
            f"task: {task} returned a vector environment of the old Gym or Stable-Baselines3. "
            "Name the single environment inside it, or return a gymnasium.vector.VectorEnv."
        )
    if old_gym.is_environment(env):
        return old_gym.OldGymAdapter(env, render_mode)
    raise InputError(
        f"task: {task} returned {type(env).__name__}, not a Gymnasium, Gym or PettingZoo environment, "
        "or a seedpod.Batch."
    )
