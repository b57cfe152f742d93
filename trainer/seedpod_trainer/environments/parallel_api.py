"""Any task as a *parallel environment*: one with PettingZoo's parallel API, where all agents act at each step.

Single-agent tasks are adapted to it too, so that the code above has only one API to handle.
"""

from collections.abc import Iterator
from typing import Any

import gymnasium

from seedpod_core.errors import InputError
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.batch import SOLE_AGENT
from seedpod_trainer.system.plugins import load_plugin
from seedpod_trainer.tasks import make_environment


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
        return [{SOLE_AGENT: result} for result in self.env.step(actions[SOLE_AGENT])]


def wrapper_chain(env: Any) -> Iterator[Any]:
    """`env` and each environment that it wraps, outermost first."""
    while env is not None:
        yield env
        attributes = vars(env)  # not getattr, which wrappers forward to what they wrap
        # `aec_env` is the turn-based environment inside PettingZoo's conversion to the parallel API.
        env = attributes.get("env", attributes.get("aec_env"))


def time_limit_wrappers(env: Any) -> list[Any]:
    """The TimeLimit wrappers around `env`. They are found by name, so that the old Gym's count too."""
    return [layer for layer in wrapper_chain(env) if any(cls.__name__ == "TimeLimit" for cls in type(layer).__mro__)]


def make_parallel_env(task: str, spec: EnvironmentSpec, render_mode: str | None) -> Any:
    """One environment of the task, with the spec's arguments, time limit and wrappers."""
    env = make_environment(task, spec.args, render_mode)
    if spec.max_episode_steps:
        for time_limit in time_limit_wrappers(env):
            time_limit._max_episode_steps = spec.max_episode_steps  # or the task's own limit would forbid a longer one
    for wrapper in spec.wrappers:
        try:
            env = load_plugin(wrapper.name, "environment.wrappers")(env, **wrapper.args)
        except TypeError as error:
            raise InputError(f"environment.wrappers: {wrapper.name} refused its arguments: {error}") from error
    return env if hasattr(env, "possible_agents") else SingleAgentAdapter(env)
