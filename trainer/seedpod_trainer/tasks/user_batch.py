"""`seedpod.Batch`, the interface for a task that steps many copies of itself at once, and its vector environment."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array

from seedpod_core.errors import InputError
from seedpod_trainer.tasks.vector_rows import split_rows


class Batch(ABC):
    """Copies of a task that are stepped in one call, so that their arithmetic is done on arrays.

    The constructor takes `num_envs`, the number of copies, and then `environment.args`. seedpod applies the time limit,
    and resets each copy that has ended before it steps again. A copy's episode must depend on its own seed and actions
    alone. `seedpod check` tests that.
    """

    observation_space: gymnasium.Space[Any]
    """Of one copy."""
    action_space: gymnasium.Space[Any]
    """Of one copy."""
    max_episode_steps: int | None = None
    fps: float = 30
    """Steps in one second of simulated time."""

    @abstractmethod
    def reset(self, index: int, seed: int) -> Any:
        """Start an episode in one copy, and return its observation. Draw all that is random in it from `seed`."""

    @abstractmethod
    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, Mapping[str, np.ndarray]]:
        """Step every copy. Return the observations, the rewards, which copies have terminated, and `info`.

        Each array has a row for each copy, and so has each array inside a Dict, a Tuple or `info`.
        """

    def render(self, index: int) -> np.ndarray:
        """One copy's frame, [height, width, 3] of uint8. Without this method the task trains, but makes no videos."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027
        """Free what the copies hold."""


class BatchEnv(VectorEnv):
    """A `Batch` as a Gymnasium vector environment, whose caller resets the copies that have ended."""

    def __init__(self, batch: Batch, num_envs: int, time_limit: int | None) -> None:
        self._name = type(batch).__name__
        for name in ("observation_space", "action_space"):
            if not isinstance(getattr(batch, name, None), gymnasium.Space):
                raise InputError(f"task: {self._name} has no {name}. Set it to the Gymnasium space of one copy.")
        self.env = batch
        self.num_envs = num_envs
        self.max_episode_steps = time_limit or batch.max_episode_steps
        self.single_observation_space = batch.observation_space
        self.single_action_space = batch.action_space
        self.observation_space = batch_space(batch.observation_space, num_envs)
        self.action_space = batch_space(batch.action_space, num_envs)
        self.render_mode = None if type(batch).render is Batch.render else "rgb_array"
        self.metadata = {
            "autoreset_mode": AutoresetMode.DISABLED,
            "render_modes": [self.render_mode] if self.render_mode else [],
            "render_fps": batch.fps,
        }
        self._generators = [np.random.default_rng() for _ in range(num_envs)]
        self._lengths = np.zeros(num_envs, np.int64)
        self._observations: Any = None

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            seeds = seed if isinstance(seed, Sequence) else range(seed, seed + self.num_envs)
            self._generators = [np.random.default_rng(each) for each in seeds]
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        rows = [None] * self.num_envs if mask.all() else split_rows(self._observations, self.num_envs, "observations")
        for index in np.flatnonzero(mask).tolist():
            # Copied, since the next reset may return the same array.
            rows[index] = deepcopy(self.env.reset(index, int(self._generators[index].integers(2**31))))
        self._lengths[mask] = 0
        space = self.single_observation_space
        try:
            self._observations = concatenate(space, rows, create_empty_array(space, self.num_envs))
        except (ValueError, TypeError, KeyError, IndexError) as error:
            raise ValueError(f"{self._name}.reset() must return one observation of {space}: {error}") from None
        return self._observations, {}

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        result = self.env.step(actions)
        if not isinstance(result, tuple | list) or len(result) != 4:
            raise ValueError(f"{self._name}.step() must return four things: observations, rewards, terminated and info")
        self._observations, rewards, terminated, info = result
        self._lengths += 1
        truncated = self._lengths >= (self.max_episode_steps or np.inf)
        return self._observations, rewards, terminated, truncated, dict(info)

    def render(self) -> tuple[Any, ...]:
        return tuple(self.env.render(index) for index in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self.env.close()
