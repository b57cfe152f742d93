"""Gymnasium's vector environments, seen one copy at a time, and the same in all three reset modes.

After a copy's episode has ended, the modes differ:
- `NEXT_STEP`: the next step ignores the copy's action, and resets it. That step is no transition.
- `SAME_STEP`: it is reset at once, and `info["final_obs"]` has the observation that it ended on.
- `DISABLED`: the caller resets it.
"""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array

from seedpod_trainer.environments.random_actions import random_action
from seedpod_trainer.environments.spaces import action_layout
from seedpod_trainer.tasks.env_pool import EnvPool
from seedpod_trainer.tasks.user_batch import BatchEnv
from seedpod_trainer.tasks.vector_rows import split_info, split_rows

_WITH_A_SEED_FOR_EACH_COPY = (SyncVectorEnv, AsyncVectorEnv, BatchEnv, EnvPool)


class View(NamedTuple):
    """What one copy shows."""

    observation: Any
    info: dict[str, Any]


class Outcome(NamedTuple):
    """One copy's transition. `view` is what the action led to, so after an ending it is the episode's last."""

    view: View
    reward: Any
    terminated: bool
    truncated: bool


def reset_mode(env: VectorEnv) -> AutoresetMode:
    """The attribute comes first, as `metadata` is often one dictionary that all instances of a class write to."""
    mode = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
    return AutoresetMode(mode or AutoresetMode.NEXT_STEP)


def can_reset_one_copy(env: VectorEnv) -> bool:
    """Others may ignore `reset_mask`, and reset every copy."""
    return reset_mode(env) is AutoresetMode.DISABLED or isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv)


class Copies:
    """The first `used` copies of a vector environment. Any others take random legal actions, and are ignored."""

    def __init__(self, env: VectorEnv, used: int, time_limit: int | None = None) -> None:
        self.env = env
        self.used = used
        self.views: list[View | None] = []
        """What each copy's next action is for. None if its next step only resets it."""
        self._mode = reset_mode(env)
        self._time_limit = time_limit or np.inf
        self._actions = action_layout(env.single_action_space)
        self._lengths = np.zeros(env.num_envs, np.int64)

    def reset(self, seeds: Sequence[int] | None) -> None:
        """Start every copy. Most vector environments take only one seed for all their copies, and get the first."""
        seed: Any = None
        if seeds and isinstance(self.env.unwrapped, _WITH_A_SEED_FOR_EACH_COPY):
            seed = [*seeds, *range(self.env.num_envs - self.used)]
        elif seeds:
            seed = seeds[0] % (2**31 - self.env.num_envs)  # they add each copy's index, as an int32
        self._rng = np.random.default_rng(seeds)
        self._lengths[:] = 0
        self.views = list(self._split(*self.env.reset(seed=seed)))

    def step(self, actions: Sequence[Any]) -> list[Outcome | None]:
        """Each used copy's transition, or None for one that was only reset."""
        count = self.env.num_envs
        observations, rewards, terminations, truncations, info = self.env.step(self._batched(actions))
        views = self._split(observations, info)
        reward = split_rows(np.asarray(rewards), count, "rewards")
        acted = np.array([view is not None for view in self.views])
        terminated = acted & _flags(terminations, count, "terminations")
        truncated = acted & _flags(truncations, count, "truncations")
        self._lengths += acted
        ended = terminated | truncated
        to_reset = ~ended & (self._lengths >= self._time_limit)
        truncated |= to_reset
        self._lengths[ended] = 0

        self.views = list(views)
        for index in np.flatnonzero(ended):
            if self._mode is AutoresetMode.NEXT_STEP:
                self.views[index] = None
            elif self._mode is AutoresetMode.SAME_STEP:
                views[index] = _final_view(views[index].info)
            else:
                to_reset[index] = True
        if to_reset.any():
            views = deepcopy(views)  # the reset may write into their arrays
            self.reset_some(to_reset)
        outcomes = map(Outcome, views, reward, terminated.tolist(), truncated.tolist())
        return [outcome if did_act else None for outcome, did_act in zip(outcomes, acted[: self.used], strict=False)]

    def reset_some(self, mask: np.ndarray) -> None:
        """Start new episodes in the copies that `mask` marks."""
        self.views = deepcopy(self.views)
        first_views = self._split(*self.env.reset(options={"reset_mask": mask.copy()}))
        for index in np.flatnonzero(mask):
            self.views[index] = first_views[index]
        self._lengths[mask] = 0

    def _batched(self, actions: Sequence[Any]) -> Any:
        if isinstance(actions, np.ndarray) and actions.dtype != object and self.used == self.env.num_envs:
            return actions
        unused = [random_action(self._actions, *(view or (None, {})), self._rng) for view in self.views[self.used :]]
        space = self.env.single_action_space
        return concatenate(space, [*actions, *unused], create_empty_array(space, self.env.num_envs))

    def _split(self, observations: Any, info: Any) -> list[View]:
        count = self.env.num_envs
        return list(map(View, split_rows(observations, count, "observations"), split_info(info, count)))


def _flags(values: Any, count: int, name: str) -> np.ndarray:
    flags = np.asarray(values, bool)
    if flags.shape != (count,):
        raise ValueError(f"the {name} have shape {flags.shape}, but need one entry for each of the {count} copies")
    return flags


def _final_view(info: Mapping[str, Any]) -> View:
    if "final_obs" not in info:
        raise ValueError("its reset mode is SAME_STEP, but an episode ended with no info['final_obs']")
    return View(info["final_obs"], dict(info.get("final_info", info)))


class SingleCopy(gymnasium.Env[Any, Any]):
    """A vector environment's first copy, as an ordinary environment. Evaluations, videos and checks use it."""

    def __init__(self, env: VectorEnv) -> None:
        self.env = env
        self.observation_space = env.single_observation_space
        self.action_space = env.single_action_space
        self.metadata = env.metadata
        self.render_mode = env.render_mode
        self._copies = Copies(env, used=1)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._copies.reset(None if seed is None else [seed])
        view = self._copies.views[0]
        assert view
        return view

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        (outcome,) = self._copies.step([action])
        if outcome is None:
            raise gymnasium.error.ResetNeeded("the episode has ended. Call reset() first.")
        return outcome.view.observation, outcome.reward, outcome.terminated, outcome.truncated, outcome.view.info

    def render(self) -> Any:
        frames = self.env.render()
        return None if frames is None else frames[0]

    def close(self) -> None:
        self.env.close()
