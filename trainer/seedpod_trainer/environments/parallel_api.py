"""Any task as a *parallel environment*: one with PettingZoo's parallel API, where all agents act at each step.

Single-agent tasks and turn-based games are adapted to it too, so that the code above has only one API to handle.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import gymnasium
from gymnasium.vector import SyncVectorEnv, VectorEnv

from seedpod_core.errors import InputError
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.batch import SOLE_AGENT
from seedpod_trainer.environments.copies import SingleCopy
from seedpod_trainer.environments.turn_adapter import TurnAdapter
from seedpod_trainer.system.plugins import load_plugin
from seedpod_trainer.tasks.catalog import make_task
from seedpod_trainer.tasks.factories import Request


class SingleAgentAdapter:
    """A Gymnasium environment as a parallel environment with one agent."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        self.env = env
        self.possible_agents = [SOLE_AGENT]
        self.agents = [SOLE_AGENT]
        self.metadata = env.metadata
        self.render = env.render
        self.close = env.close

    def observation_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.env.observation_space

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.env.action_space

    def reset(self, seed: int | None) -> tuple[dict[str, Any], dict[str, Any]]:
        observation, info = self.env.reset(seed=seed)
        return {SOLE_AGENT: observation}, {SOLE_AGENT: info}

    def step(self, actions: dict[str, Any]) -> list[dict[str, Any]]:
        return as_sole_agents(self.env.step(actions[SOLE_AGENT]))


def as_sole_agents(results: Iterable[Any]) -> list[dict[str, Any]]:
    """What a Gymnasium environment returned, as a parallel environment returns it."""
    return [{SOLE_AGENT: result} for result in results]


def wrapper_chain(env: Any) -> Iterator[Any]:
    """`env` and each environment that it wraps, outermost first."""
    while env is not None:
        yield env
        attributes = vars(env)  # not getattr, which wrappers forward to what they wrap
        # `aec_env` is the turn-based environment inside PettingZoo's conversion to the parallel API.
        env = env.envs[0] if isinstance(env, SyncVectorEnv) else attributes.get("env", attributes.get("aec_env"))


def time_limit_wrappers(env: Any) -> list[Any]:
    """The TimeLimit wrappers around `env`. They are found by name, so that the old Gym's count too."""
    return [layer for layer in wrapper_chain(env) if any(cls.__name__ == "TimeLimit" for cls in type(layer).__mro__)]


def has_time_limit(env: Any) -> bool:
    vector_envs = [layer for layer in wrapper_chain(env) if isinstance(layer, VectorEnv)]
    return bool(time_limit_wrappers(env)) or any(getattr(layer, "max_episode_steps", None) for layer in vector_envs)


def make_single(task: str, args: Mapping[str, Any], render_mode: str | None) -> Any:
    """The task as it is or, of a vector environment, one copy."""
    env = make_task(task, args, Request(render_mode))
    return SingleCopy(env) if isinstance(env, VectorEnv) else env


def make_wrapped(task: str, spec: EnvironmentSpec, render_mode: str | None, copies: int = 1) -> Any:
    """The task, with the spec's arguments, time limit and wrappers. A vector environment is asked for `copies`."""
    env = make_task(task, spec.args, Request(render_mode, copies, spec.max_episode_steps))
    if spec.max_episode_steps:
        inner = env.unwrapped if isinstance(env, VectorEnv) else env
        for each in inner.envs if isinstance(inner, SyncVectorEnv) else [env]:
            for time_limit in time_limit_wrappers(each):
                time_limit._max_episode_steps = spec.max_episode_steps  # or the task's own would forbid a longer one
    for wrapper in spec.wrappers:
        wrap = load_plugin(wrapper.name, "environment.wrappers")
        if isinstance(env, VectorEnv) and isinstance(wrap, type) and issubclass(wrap, gymnasium.Wrapper):
            raise InputError(
                f"environment.wrappers: {wrapper.name} wraps a single environment, but {task} has many copies. "
                "Use one of gymnasium.wrappers.vector."
            )
        try:
            env = wrap(env, **wrapper.args)
        except TypeError as error:
            raise InputError(f"environment.wrappers: {wrapper.name} refused its arguments: {error}") from error
    return env


def as_parallel_env(env: Any) -> Any:
    """Of a vector environment, this has one copy."""
    if isinstance(env, VectorEnv):
        return SingleAgentAdapter(SingleCopy(env))
    if not hasattr(env, "possible_agents"):
        return SingleAgentAdapter(env)
    return TurnAdapter(env) if hasattr(env, "agent_iter") else env


def make_parallel_env(task: str, spec: EnvironmentSpec, render_mode: str | None) -> Any:
    """One environment of the task, with the spec's arguments, time limit and wrappers."""
    return as_parallel_env(make_wrapped(task, spec, render_mode))
