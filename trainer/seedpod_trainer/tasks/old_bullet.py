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
from seedpod_trainer.tasks.bullet.pages import zero_pages_released


def load_module(name: str) -> ModuleType:
    """A module of `pybullet_envs.bullet`, passing over the two `__init__` files, which fail under Gym 0.26."""
    if not sys.modules.get("gym") and importlib.util.find_spec("gym") is None:
        raise old_gym.not_installed(f"PyBullet's {name}")
    old_gym.drop_notice()
    for package in ("pybullet_envs", "pybullet_envs.bullet"):
        if package not in sys.modules and (spec := importlib.util.find_spec(package)):
            sys.modules[package] = importlib.util.module_from_spec(spec)
    with silenced(), _as_in_2019():
        return importlib.import_module(f"pybullet_envs.bullet.{name}")


@contextmanager
def _as_in_2019() -> Iterator[None]:
    """The modules take `parse_version` from `pkg_resources`, which setuptools has dropped, and add to `sys.path`."""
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
    scenery: int
    """How many bodies, loaded first, make up the ground."""

    def __init__(self, module: str, name: str, args: dict[str, Any], render_mode: str | None) -> None:
        factory = getattr(load_module(module), name)
        if render_mode == "human":
            require_display()
        try:
            with silenced(), zero_pages_released():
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
        for scenery in range(self.scenery):
            hide(client._client, scenery)
        x, y, _ = bullet.getBasePositionAndOrientation(body, client._client)[0]
        return self.camera.picture(client._client, x, y)


class Racecar(_OldBulletTask):
    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 4}
    scenery = 3

    def __init__(self, render_mode: str | None = None, **args: Any) -> None:
        super().__init__("racecarGymEnv", "RacecarGymEnv", {"renders": render_mode == "human"} | args, render_mode)
        self.metadata = Racecar.metadata
        self.camera = Camera(distance=8, yaw=30, pitch=-24, height=0.1)

    def _robot(self) -> tuple[Any, int]:
        return self.env._p, self.env._racecar.racecarUniqueId

    def close(self) -> None:
        self.env._p = None  # the client disconnects when its last reference goes
        self.env._racecar = None


class Minitaur(_OldBulletTask):
    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 100}
    scenery = 1

    def __init__(self, render_mode: str | None = None, **args: Any) -> None:
        super().__init__(
            "minitaur_gym_env", "MinitaurBulletEnv", {"render": render_mode == "human"} | args, render_mode
        )
        self.metadata = Minitaur.metadata
        self.camera = Camera(distance=1.2, yaw=20, pitch=-25, height=0.1)

    def _robot(self) -> tuple[Any, int]:
        return self.env._pybullet_client, self.env.minitaur.quadruped

    def close(self) -> None:
        self.env._pybullet_client = None  # the client disconnects when its last reference goes
        self.env.minitaur = None
