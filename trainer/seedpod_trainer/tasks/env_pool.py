"""The tasks `envpool:NAME`."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from typing import Any

from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from seedpod_core.errors import InputError
from seedpod_core.spec.suggestions import closest

_BOOKKEEPING = ("env_id", "players", "elapsed_step")  # keys of `info` that say nothing about the task
_RENDER_ONE_FRAME = """
import sys, envpool
pool = envpool.make_gymnasium(sys.argv[1], render_mode="rgb_array")
pool.reset()
pool.render()
"""


class EnvPool(VectorEnv):
    """One of EnvPool's tasks. A pool takes its seeds when it is made, so a seeded reset makes a new one."""

    def __init__(
        self,
        task_id: str,
        /,
        num_envs: int,
        num_threads: int,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **args: Any,
    ) -> None:
        try:
            import envpool
        except ModuleNotFoundError:
            raise InputError(f"task: envpool:{task_id} needs EnvPool: pip install 'seedpod[envpool]'.") from None
        if task_id not in envpool.list_all_envs():
            meant = closest(task_id, envpool.list_all_envs(), cutoff=0.6)
            raise InputError(f"task: EnvPool has no task {task_id!r}." + (f" Did you mean {meant!r}?" if meant else ""))
        for name in ("seed", "batch_size"):
            if name in args:
                raise InputError(f"environment.args: seedpod sets EnvPool's {name} itself. Remove it.")
        args |= {"num_envs": num_envs, "num_threads": num_threads}
        if max_episode_steps:
            args["max_episode_steps"] = max_episode_steps
        if render_mode:
            args["render_mode"] = render_mode
        try:
            pool_spec = envpool.make_spec(task_id, **args)
        except (TypeError, ValueError) as error:
            raise InputError(f"environment.args: envpool:{task_id} refused them: {error}") from None
        if pool_spec.config.max_num_players != 1:
            raise InputError(f"task: envpool:{task_id} has several players, and only one is supported.")
        is_mujoco = any("mujoco" in base.__module__ for base in type(pool_spec).__mro__)
        can_render = not is_mujoco or _survives_rendering(task_id)
        if render_mode and not can_render:
            raise InputError(f"task: envpool:{task_id} cannot render here, as EnvPool's MuJoCo gets no OpenGL context.")
        self._make_pool = lambda seeds: envpool.make_gymnasium(task_id, seed=seeds, **args)
        self._pool: Any = None
        self.num_envs = num_envs
        self.max_episode_steps = pool_spec.config.max_episode_steps
        self.single_observation_space = pool_spec.gymnasium_observation_space
        self.single_action_space = pool_spec.gymnasium_action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.render_mode = render_mode
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": ["rgb_array"] if can_render else []}

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None or self._pool is None:
            seeds = seed if isinstance(seed, Sequence) else range(seed or 0, (seed or 0) + self.num_envs)
            self.close_extras()
            self._pool = self._make_pool([each % 2**31 for each in seeds])
        observations, info = self._pool.reset(options=options)
        return observations, _about_the_task(info)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self._pool.step(actions)
        return observations, rewards, terminated, truncated, _about_the_task(info)

    def render(self) -> Any:
        return self._pool.render()

    def close_extras(self, **kwargs: Any) -> None:
        if self._pool is not None:
            self._pool.close()
        self._pool = None


@cache
def _survives_rendering(task_id: str) -> bool:
    """Tried in another process, since MuJoCo ends the one in which it finds no OpenGL. It also writes a log there."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", _RENDER_ONE_FRAME, task_id]
        return subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


def _about_the_task(info: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in info.items() if key not in _BOOKKEEPING}
