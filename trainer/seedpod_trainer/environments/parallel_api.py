"""Any task as a *world*: an environment with PettingZoo's parallel interface, wrapped as the spec asks."""

from collections.abc import Iterator
from typing import Any

import gymnasium

from seedpod_core.errors import InputError
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.batch import SOLE_AGENT
from seedpod_trainer.system.plugins import load_plugin
from seedpod_trainer.tasks import make_environment


class SoloWorld:
    """A Gymnasium environment as a world with one agent."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        self.env = env
        self.possible_agents = self.agents = [SOLE_AGENT]
        self.metadata, self.render, self.close = env.metadata, env.render, env.close

    def observation_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.env.observation_space

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.env.action_space

    def reset(self, seed: int | None) -> tuple[dict[str, Any], dict[str, Any]]:
        observation, info = self.env.reset(seed=seed)
        return {SOLE_AGENT: observation}, {SOLE_AGENT: info}

    def step(self, actions: dict[str, Any]) -> list[dict[str, Any]]:
        return [{SOLE_AGENT: result} for result in self.env.step(actions[SOLE_AGENT])]


def layers_of(world: Any) -> Iterator[Any]:
    """The world and each environment that it wraps, outermost first."""
    while world is not None:
        yield world
        world = vars(world).get("env", vars(world).get("aec_env"))  # PettingZoo's parallel form of a turn-based one


def time_limits(world: Any) -> list[Any]:
    """Its TimeLimit wrappers, of Gymnasium or of the old Gym."""
    return [layer for layer in layers_of(world) if any(kind.__name__ == "TimeLimit" for kind in type(layer).__mro__)]


def make_world(task: str, spec: EnvironmentSpec, render_mode: str | None) -> Any:
    env = make_environment(task, spec.args, render_mode)
    for layer in time_limits(env) if spec.max_episode_steps else ():
        layer._max_episode_steps = spec.max_episode_steps  # or the task's own limit would forbid a longer one
    for wrapper in spec.wrappers:
        try:
            env = load_plugin(wrapper.name, "environment.wrappers")(env, **wrapper.args)
        except TypeError as error:
            raise InputError(f"environment.wrappers: {wrapper.name} refused its arguments: {error}") from error
    return env if hasattr(env, "possible_agents") else SoloWorld(env)
