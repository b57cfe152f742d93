"""Random but legal play in a world, for checking it."""

import copy
import random
from typing import Any

import numpy as np

from seedpod_core.policy.observations import MASK_KEY, mask_in
from seedpod_trainer.environments.spaces import action_layout


class RandomPlayer:
    """Plays episode after episode. The same seed gives the same actions for as long as the world answers the same."""

    def __init__(self, world: Any, seed: int) -> None:
        self.world = world
        self.episode_lengths: list[int] = []
        self._random = np.random.default_rng(0)
        self._layouts = {agent: action_layout(world.action_space(agent)) for agent in world.possible_agents}
        self.rewards: dict[Any, Any] = {}
        self._live: list[Any] = []
        self._length = 0
        self._reset(seed)

    def step(self) -> None:
        """Take one step, or start the next episode if the last has ended."""
        if not self._live:
            self._reset(None)
            return
        actions = {agent: self._action(agent) for agent in self._live}
        self.observations, self.rewards, terminated, truncated, self._infos = self.world.step(actions)
        self._live = [agent for agent in self.world.agents if not (terminated.get(agent) or truncated.get(agent))]
        self._length += 1
        if not self._live:
            self.episode_lengths.append(self._length)

    def moment(self) -> Any:
        """A copy of what the world last answered."""
        return copy.deepcopy([self.observations, self.rewards])

    def _reset(self, seed: int | None) -> None:
        self.observations, self._infos = self.world.reset(seed=seed)
        self.rewards, self._live, self._length = {}, list(self.world.agents), 0

    def _action(self, agent: Any) -> Any:
        layout = self._layouts[agent]
        mask = (self._infos.get(agent) or {}).get(MASK_KEY, mask_in(self.observations[agent]))
        allowed = True if mask is None else layout.flat_mask(mask)
        draws = self._random.uniform(-1, 1, layout.outputs)
        raw = [np.where(allowed, draws, -2)[group].argmax() for group in layout.groups] or draws
        return layout.decode(np.array([raw]))[0]


def seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def same(first: Any, second: Any) -> bool:
    """Whether two nests of arrays agree, up to rounding."""
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(same(first[key], second[key]) for key in first)
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(same, first, second))
    return np.shape(first) == np.shape(second) and np.allclose(first, second, rtol=1e-5, atol=1e-6, equal_nan=True)
