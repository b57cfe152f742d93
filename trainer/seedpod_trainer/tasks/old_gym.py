"""Environments written for Gym 0.21 and 0.26, behind Gymnasium's interface. Gym itself is imported only by them."""

import inspect
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from seedpod_core.errors import InputError


class GymRegistration(NamedTuple):
    """How to make an environment that was registered with the old Gym."""

    factory: Callable[..., Any]
    args: dict[str, Any]
    time_limit: int | None


def find_registration(name: str) -> GymRegistration | None:
    """What a module registered with Gym under this id."""
    gym = sys.modules.get("gym")
    if gym is None or name not in gym.envs.registry:
        return None
    spec = gym.envs.registry[name]
    factory = spec.entry_point if callable(spec.entry_point) else gym.envs.registration.load(spec.entry_point)
    return GymRegistration(factory, dict(spec.kwargs), spec.max_episode_steps)


def not_installed_error(task: str) -> InputError:
    return InputError(f"task: {task} is written for the old Gym. Install it with: pip install 'seedpod[gym]'")


def hide_retirement_notice() -> None:
    """Gym prints a notice of its retirement when it is imported, which every simulator process would repeat."""
    with suppress(ImportError):
        from gym_notices import notices

        notices.notices.clear()


def is_environment(candidate: Any) -> bool:
    return all(hasattr(candidate, name) for name in ("observation_space", "action_space", "reset", "step"))


def convert_space(space: Any) -> gymnasium.Space:
    """Gymnasium's form of one of Gym's spaces."""
    if isinstance(space, gymnasium.Space):
        return space
    class_names = {cls.__name__ for cls in type(space).__mro__}  # by name, to avoid importing Gym
    if "Box" in class_names:
        return spaces.Box(space.low, space.high, space.shape, space.dtype)
    if "Discrete" in class_names:
        return spaces.Discrete(space.n, start=getattr(space, "start", 0))
    if "MultiDiscrete" in class_names:
        return spaces.MultiDiscrete(space.nvec)
    if "MultiBinary" in class_names:
        return spaces.MultiBinary(space.n)
    if "Tuple" in class_names:
        return spaces.Tuple([convert_space(each) for each in space.spaces])
    if "Dict" in class_names:
        return spaces.Dict({key: convert_space(each) for key, each in space.spaces.items()})
    raise InputError(
        f"task: Gym's {type(space).__name__} space is not supported. "
        "Use Box, Discrete, MultiDiscrete, MultiBinary, Dict or Tuple."
    )


class OldGymAdapter(gymnasium.Env):
    """A Gym environment as a Gymnasium one.

    The 0.21 and 0.26 APIs are told apart method by method, since many environments were ported only halfway.
    """

    def __init__(self, old: Any, render_mode: str | None = None) -> None:
        self.env = old
        self.observation_space = convert_space(old.observation_space)
        self.action_space = convert_space(old.action_space)
        self.render_mode = render_mode
        metadata = getattr(old, "metadata", {})
        self.metadata = {
            "render_modes": list(metadata.get("render_modes") or metadata.get("render.modes") or []),
            "render_fps": metadata.get("render_fps") or metadata.get("video.frames_per_second") or 30,
        }
        # Wrappers pass on whatever they are given, so only the innermost environment's signatures tell.
        inner = getattr(old, "unwrapped", old)
        self._reset_takes_seed = "seed" in inspect.signature(inner.reset).parameters
        self._render_takes_mode = hasattr(inner, "render") and "mode" in inspect.signature(inner.render).parameters

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if self._reset_takes_seed:
            extra = {"options": options} if options else {}
            result = self.env.reset(seed=seed, **extra)
            has_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
            observation, info = result if has_info else (result, {})
        else:
            if seed is not None and hasattr(self.env, "seed"):
                self.env.seed(seed)
            with self._seeded_global_generators():
                observation = self.env.reset()
            info = {}
        return self._cast(observation), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, *flags, info = self.env.step(action)
        if len(flags) == 1:  # Gym 0.21 has one `done`, and marks a time limit in `info`
            (done,) = flags
            truncated = done and info.get("TimeLimit.truncated")
            terminated = done and not truncated
        else:
            terminated, truncated = flags
        if self.render_mode == "human" and self._render_takes_mode:
            self.render()
        return self._cast(observation), float(reward), bool(terminated), bool(truncated), info

    def render(self) -> Any:
        return self.env.render(mode=self.render_mode) if self._render_takes_mode else self.env.render()

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()

    def _cast(self, observation: Any) -> Any:
        space = self.observation_space
        return np.asarray(observation, space.dtype) if isinstance(space, spaces.Box) else observation

    @contextmanager
    def _seeded_global_generators(self) -> Iterator[None]:
        """Gym 0.21 environments often draw their start from the global generators, which `seed()` does not reach."""
        python_state = random.getstate()
        numpy_state = np.random.get_state()
        seed = int(self.np_random.integers(2**32))
        random.seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
