"""PyBullet's own racecar and minitaur, which were written for Gym 0.21."""

import importlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np
from packaging.version import Version

from seedpod_core.errors import InputError
from seedpod_trainer.system.streams import silenced
from seedpod_trainer.tasks import old_gym
from seedpod_trainer.tasks.bullet.camera import Camera, hide
from seedpod_trainer.tasks.bullet.engine import bullet, require_display


def load_module(name: str) -> ModuleType:
    """A module of `pybullet_envs.bullet`, passing over the two `__init__` files, which fail under Gym 0.26."""
    if not sys.modules.get("gym") and importlib.util.find_spec("gym") is None:
        raise old_gym.not_installed_error(f"PyBullet's {name}")
    old_gym.hide_retirement_notice()
    for package in ("pybullet_envs", "pybullet_envs.bullet"):
        if package in sys.modules:
            continue
        spec = importlib.util.find_spec(package)
        if spec:
            sys.modules[package] = importlib.util.module_from_spec(spec)  # registered, but never executed
    with silenced(), _legacy_import_support():
        return importlib.import_module(f"pybullet_envs.bullet.{name}")


@contextmanager
def _legacy_import_support() -> Iterator[None]:
    """Supply the `pkg_resources.parse_version` that the modules import, and undo what they add to `sys.path`.

    Current versions of setuptools have no `pkg_resources`.
    """
    stand_in = ModuleType("pkg_resources")
    vars(stand_in)["parse_version"] = Version
    path = list(sys.path)
    sys.modules.setdefault("pkg_resources", stand_in)
    try:
        yield
    finally:
        sys.path[:] = path
        if sys.modules["pkg_resources"] is stand_in:
            del sys.modules["pkg_resources"]


class _OldBulletTask(old_gym.OldGymAdapter):
    """Adds a camera, since the racecar's own raises an error, and a `close` that frees the simulation."""

    camera: Camera
    ground_bodies: int
    """How many bodies, loaded first, make up the ground."""

    def __init__(self, module: str, name: str, args: dict[str, Any], render_mode: str | None) -> None:
        factory = getattr(load_module(module), name)
        if render_mode == "human":
            require_display()
        try:
            with silenced():
                old = factory(**args)
        except TypeError as error:
            raise InputError(f"environment.args: {error}.") from None
        super().__init__(old, render_mode)

    def _robot(self) -> tuple[Any, int]:
        """The physics client, and the robot's id in it."""
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        with silenced():  # each reset loads the models again, with warnings
            return super().reset(seed=seed, options=options)

    def render(self) -> np.ndarray | None:
        if self.render_mode != "rgb_array":
            return None
        client, body = self._robot()
        for ground_body in range(self.ground_bodies):
            hide(client._client, ground_body)
        x, y, _ = bullet.getBasePositionAndOrientation(body, client._client)[0]
        return self.camera.render(client._client, x, y)


class Racecar(_OldBulletTask):
    """`RacecarBulletEnv-v0`: drive to a ball."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 4}
    ground_bodies = 3

    def __init__(self, render_mode: str | None = None, **args: Any) -> None:
        args = {"renders": render_mode == "human"} | args
        super().__init__("racecarGymEnv", "RacecarGymEnv", args, render_mode)
        self.metadata = Racecar.metadata
        self.camera = Camera(distance=8, yaw=30, pitch=-24, height=0.1)

    def _robot(self) -> tuple[Any, int]:
        return self.env._p, self.env._racecar.racecarUniqueId

    def close(self) -> None:
        self.env._p = None  # the client disconnects when its last reference goes
        self.env._racecar = None


class Minitaur(_OldBulletTask):
    """`MinitaurBulletEnv-v0`: walk forward on four legs, with little energy."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 100}
    ground_bodies = 1

    def __init__(self, render_mode: str | None = None, **args: Any) -> None:
        args = {"render": render_mode == "human"} | args
        super().__init__("minitaur_gym_env", "MinitaurBulletEnv", args, render_mode)
        self.metadata = Minitaur.metadata
        self.camera = Camera(distance=1.2, yaw=20, pitch=-25, height=0.1)

    def _robot(self) -> tuple[Any, int]:
        return self.env._pybullet_client, self.env.minitaur.quadruped

    def close(self) -> None:
        self.env._pybullet_client = None  # the client disconnects when its last reference goes
        self.env.minitaur = None
