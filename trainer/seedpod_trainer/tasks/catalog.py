"""Find a task by its name, and make it."""

import importlib
import os
import sys
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from functools import partial
from types import ModuleType
from typing import Any

import gymnasium

from seedpod_core.errors import InputError
from seedpod_core.spec.presets import ATARI_PREFIX, PRESETS, preset_for
from seedpod_core.spec.suggestions import closest
from seedpod_trainer.system import mujoco_gl
from seedpod_trainer.system.plugins import ENVPOOL_PREFIX
from seedpod_trainer.system.streams import silenced
from seedpod_trainer.tasks import atari, old_gym
from seedpod_trainer.tasks.batched import BatchedTask
from seedpod_trainer.tasks.env_pool import EnvPool
from seedpod_trainer.tasks.factories import Request, accepts, call_factory, check_arguments
from seedpod_trainer.tasks.walkers.robots import ROBOTS


def check_task(task: str) -> None:
    """Refuse a misspelt preset or id, making nothing. `module:...` passes, since only running it would tell."""
    if task.startswith(ATARI_PREFIX):
        atari.check_game(task)
    elif ":" not in task and task not in PRESETS and task not in gymnasium.registry:
        raise _unknown_task_error(task, task, None)


def has_batched_form(task: str) -> bool:
    return preset_for(task)["task"] in ROBOTS


def make_batched_task(task: str, count: int) -> BatchedTask | None:
    """The batched form of a task, if it has one."""
    robot = ROBOTS.get(preset_for(task)["task"])
    if robot is None:
        return None
    from seedpod_trainer.tasks.walkers.batch import WalkerBatch

    return WalkerBatch(robot, count)


def make_task(task: str, args: Mapping[str, Any], request: Request) -> Any:
    """A Gymnasium, vector or PettingZoo environment, from any name that a `task` may have."""
    task = preset_for(task)["task"]
    name = task.rpartition(":")[2]
    module = import_task_module(task)
    factory = find_factory(task)
    if factory is not None:
        return call_factory(task, factory, dict(args), request)
    if name in gymnasium.registry:
        return _make_registered(name, dict(args), request.render_mode)
    old = old_gym.find_registration(name)
    if old is not None:
        env = call_factory(task, old.factory, old.args | dict(args), request)
        return gymnasium.wrappers.TimeLimit(env, old.time_limit) if old.time_limit else env
    raise _unknown_task_error(task, name, module)


def find_factory(task: str) -> Any:
    """The class or function that makes the task, unless that is for `gymnasium.make` to do."""
    name = task.rpartition(":")[2]
    if task.startswith(ENVPOOL_PREFIX):
        return partial(EnvPool, name)
    if task.startswith(ATARI_PREFIX):
        return partial(atari.make_game, task)
    module = import_task_module(task)
    factory = _find_attribute(module, name) if module else None
    registered = gymnasium.registry.get(name)
    if factory is not None or registered is None or registered.entry_point is not None:
        return factory
    creator: Any = registered.vector_entry_point
    if isinstance(creator, str):
        creator = gymnasium.envs.registration.load_env_creator(creator)
    defaults = dict(registered.kwargs)
    if registered.max_episode_steps:
        defaults["max_episode_steps"] = registered.max_episode_steps
    return partial(creator, **defaults)


def import_task_module(task: str) -> ModuleType | None:
    """Import the module of a `module:...` task, making nothing."""
    mujoco_gl.choose_backend()  # before anything of the task's is imported
    module_name, _, _ = task.rpartition(":")
    return _import_module(task, module_name) if module_name and not task.startswith(ENVPOOL_PREFIX) else None


def import_task_code(task: str) -> None:
    """`import_task_module`, and also the module that the task's Gymnasium id is registered with."""
    import_task_module(task)
    registered = gymnasium.registry.get(preset_for(task)["task"].rpartition(":")[2])
    if registered and isinstance(registered.entry_point, str):
        _import_pybullet_quietly()
        with suppress(Exception):  # making the environment reports it, with the fix
            importlib.import_module(registered.entry_point.partition(":")[0])


def _import_pybullet_quietly() -> None:
    """Call it before any code that may import PyBullet itself."""
    importlib.import_module("seedpod_trainer.tasks.bullet.engine")


def _import_module(task: str, name: str) -> ModuleType:
    """Import the module of a `module:...` task. The current folder is importable."""
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    if name.endswith(".py") or not all(part.isidentifier() for part in name.split(".")):
        raise InputError(
            f"task: {name!r} in {task!r} is not a module's name. Write it as in `import`, with dots and without .py."
        )
    old_gym.hide_retirement_notice()
    _import_pybullet_quietly()
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name == "gym":
            raise old_gym.not_installed_error(task) from None
        if f"{name}.".startswith(f"{error.name}."):  # the module itself is missing, or a package above it
            raise InputError(f"task: there is no module {name!r} in {os.getcwd()} or the installed packages.") from None
        raise InputError(f"task: {name} imports {error.name!r}, which is not installed. Install it.") from None


def _find_attribute(module: ModuleType, name: str) -> Any:
    """What the dotted `name` is in `module`, or None."""
    found: Any = module
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def _make_registered(name: str, args: dict[str, Any], render_mode: str | None) -> gymnasium.Env:
    """`gymnasium.make`, with its arguments checked first and PyBullet's tasks kept quiet."""
    spec = gymnasium.registry[name]
    is_pybullet_task = str(spec.entry_point).startswith("pybullet_envs_gymnasium")
    if not str(spec.entry_point).startswith("gymnasium.envs."):
        _import_pybullet_quietly()
    if is_pybullet_task and render_mode == "human":
        importlib.import_module("seedpod_trainer.tasks.bullet.engine").require_display()
    try:
        factory: Any = spec.entry_point
        if isinstance(factory, str):
            with silenced() if is_pybullet_task else nullcontext():
                factory = gymnasium.envs.registration.load_env_creator(factory)
        if render_mode and accepts(factory, "render_mode"):
            args = args | {"render_mode": render_mode}
        # `gymnasium.make` keeps `max_episode_steps` for itself.
        factory_args = {key: value for key, value in args.items() if key != "max_episode_steps"}
        check_arguments(name, factory, spec.kwargs | factory_args)
        env = gymnasium.make(name, disable_env_checker=True, **args)
    except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
        advice = "Run pip install 'seedpod[mujoco]'." if "MuJoCo is not installed" in str(error) else error
        raise InputError(f"task: {name} needs a package that is not installed. {advice}") from None
    return _QuietFirstReset(env) if is_pybullet_task else env


class _QuietFirstReset(gymnasium.Wrapper):
    """Silences PyBullet's public tasks, which connect and print in their first reset."""

    _started = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if self._started:
            return self.env.reset(seed=seed, options=options)
        self._started = True
        with silenced():
            return self.env.reset(seed=seed, options=options)

    def close(self) -> None:
        with silenced():  # a window prints as it closes
            self.env.close()


def _unknown_task_error(task: str, name: str, module: ModuleType | None) -> InputError:
    if module is None:
        known = [*PRESETS, *gymnasium.registry]
        problem = f"{task!r} is not a preset or a registered Gymnasium id"
        advice = "`seedpod presets` lists the presets. Name your own as module:Callable or module:EnvId."
    else:
        known = [*dir(module), *gymnasium.registry]
        problem = f"{module.__name__} neither defines nor registers {name!r}"
        advice = "Name a class, a function or an id that the module registers."
    suggestion = closest(name, known, cutoff=0.6)
    if suggestion:
        advice = f"Did you mean {suggestion!r}?"
    return InputError(f"task: {problem}. {advice}")
