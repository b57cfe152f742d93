"""Random legal actions in a parallel environment, for the environment checker."""

import copy
from typing import Any

import numpy as np

from seedpod_trainer.environments.global_streams import GlobalStream
from seedpod_trainer.environments.random_actions import random_action
from seedpod_trainer.environments.spaces import action_layout


class RandomPlayer:
    """Plays episode after episode. `seed` seeds the environment and the global generators, as training does.

    The random numbers behind the actions are fixed.
    """

    def __init__(self, env: Any, seed: int) -> None:
        self.env = env
        self.episode_lengths: list[int] = []
        self._random = np.random.default_rng(0)
        self._layouts = {agent: action_layout(env.action_space(agent)) for agent in env.possible_agents}
        self.rewards: dict[Any, Any] = {}
        self._active_agents: list[Any] = []
        self._length = 0
        self._stream = GlobalStream(seed)
        self._stream.activate()
        self._reset(seed)

    def step(self) -> None:
        """Take one step, or start the next episode if the last has ended."""
        self._stream.activate()
        if not self._active_agents:
            self._reset(None)
            return
        actions = {agent: self._random_action(agent) for agent in self._active_agents}
        self.observations, self.rewards, terminated, truncated, self._infos = self.env.step(actions)
        self._active_agents = [
            agent for agent in self.env.agents if not (terminated.get(agent) or truncated.get(agent))
        ]
        self._length += 1
        if not self._active_agents:
            self.episode_lengths.append(self._length)

    def last_result(self) -> Any:
        """A copy of the latest observations and rewards."""
        return copy.deepcopy([self.observations, self.rewards])

    def _reset(self, seed: int | None) -> None:
        self.observations, self._infos = self.env.reset(seed=seed)
        self.rewards = {}
        self._active_agents = list(self.env.agents)
        self._length = 0

    def _random_action(self, agent: Any) -> Any:
        return random_action(self._layouts[agent], self.observations[agent], self._infos.get(agent) or {}, self._random)


def all_close(first: Any, second: Any) -> bool:
    """Whether two arrays, or dictionaries, lists or tuples of them, agree, up to rounding."""
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(all_close(first[key], second[key]) for key in first)
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(all_close, first, second))
    return np.shape(first) == np.shape(second) and np.allclose(first, second, rtol=1e-5, atol=1e-6, equal_nan=True)
