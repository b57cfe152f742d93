"""PyBullet's Kuka grasp, with the joint speed cap that made it unsolvable lifted."""

import time
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from seedpod_trainer.system.streams import silenced
from seedpod_trainer.tasks.bullet.camera import Camera, hide
from seedpod_trainer.tasks.bullet.engine import asset, bullet, connect
from seedpod_trainer.tasks.kuka.arm import FLANGE, OPEN, Arm

STEP_SECONDS = 1 / 240
MOVE = 0.005
TURN = 0.05
DESCENT = 0.002
TOUCHING = 0.005
CLOSING_STEPS = 100
LIFTING_STEPS = 1000
LIFTED = 0.2
GRASP_REWARD = 10_000.0
DISTANCE_COST = 10.0
TURN_COST = 10.0
_FILM_INTERVAL = 4
_FLOOR_HEIGHT = -1.0
_VIEW = (1.75, 35, -24)
_VIEW_TARGET = (0.42, 0.05, 0.16)


class KukaGrasp(gymnasium.Env):
    """Steer a descending gripper over a block. When it reaches the tray, a script closes the fingers and lifts.

    Observation: the gripper's position and Euler angles, then the block's x, y and yaw as the gripper sees them.
    Action: the gripper's movement along x and y, and its turn.
    """

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 60}

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.observation_space = Box(-100.0, 100.0, (9,), np.float32)
        self.action_space = Box(-1.0, 1.0, (3,), np.float32)
        self.skipped_frames: list[np.ndarray] = []
        """Under `rgb_array`, the pictures of the closing and lifting, all of which happen inside the last step."""
        self._client = client = connect(window=render_mode == "human")
        with silenced():
            bullet.resetSimulation(physicsClientId=client)
            if render_mode is None:  # the renderer's copy of the meshes would be most of the memory
                bullet.configureDebugVisualizer(bullet.COV_ENABLE_TINY_RENDERER, 0, physicsClientId=client)
            bullet.setPhysicsEngineParameter(STEP_SECONDS, numSolverIterations=150, physicsClientId=client)
            bullet.setGravity(0, 0, -10, client)
            floor = bullet.loadURDF(asset("plane.urdf"), (0, 0, _FLOOR_HEIGHT), physicsClientId=client)
            bullet.loadURDF(asset("table/table.urdf"), (0.5, 0, -0.82), physicsClientId=client)
            self._block = bullet.loadURDF(asset("block.urdf"), (0.6, 0.1, -0.15), physicsClientId=client)
            self._arm = Arm(client)
            self._tray = bullet.loadURDF(
                asset("tray/tray.urdf"), (0.64, 0.075, -0.19), (0, 0, 1, 0), physicsClientId=client
            )
        self._start = bullet.saveState(client)
        self._camera = Camera(*_VIEW, height=_VIEW_TARGET[2] - _FLOOR_HEIGHT, floor=_FLOOR_HEIGHT, shadows=False)
        if render_mode == "human":
            bullet.configureDebugVisualizer(bullet.COV_ENABLE_GUI, 0, physicsClientId=client)
            bullet.resetDebugVisualizerCamera(*_VIEW, _VIEW_TARGET, client)
        elif render_mode:
            hide(client, floor)
            bullet.changeVisualShape(self._block, -1, rgbaColor=(0.9, 0.15, 0.15, 1), physicsClientId=client)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        x, y, turn = self.np_random.random(3).tolist()
        bullet.restoreState(self._start, physicsClientId=self._client)
        # The two roundings of pi are the original's.
        orientation = bullet.getQuaternionFromEuler((0, 0, 1.57 + 3.1415925438 * turn))
        bullet.resetBasePositionAndOrientation(
            self._block, (0.55 + 0.12 * x, 0.2 * y, -0.15), orientation, self._client
        )
        self._arm.hold_start()
        self.skipped_frames = []
        self._simulate()
        return self._observe(), {"is_success": False}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        along_x, along_y, turn = np.asarray(action).tolist()
        self._arm.move(along_x * MOVE, along_y * MOVE, -DESCENT, turn * TURN, OPEN)
        self._simulate()
        arrived = bool(bullet.getClosestPoints(self._tray, self._arm.body, TOUCHING, physicsClientId=self._client))
        if arrived:
            self._grasp()
        success = self._block_height() > LIFTED
        distance = bullet.getClosestPoints(self._block, self._arm.body, 1000, -1, FLANGE, physicsClientId=self._client)
        reward = GRASP_REWARD * success - DISTANCE_COST * distance[0][8] - TURN_COST * abs(turn * TURN)
        return self._observe(), reward, arrived, False, {"is_success": success}

    def render(self) -> np.ndarray | None:
        return self._picture() if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        if self._client >= 0:
            with silenced():  # a window prints as it closes
                bullet.disconnect(self._client)
            self._client = -1

    def _grasp(self) -> None:
        opening = OPEN
        for step in range(CLOSING_STEPS + LIFTING_STEPS):
            closing = step < CLOSING_STEPS
            self._arm.move(0, 0, 0.0001 if closing else 0.001, 0, opening)
            self._simulate()
            if self.render_mode == "rgb_array" and step % _FILM_INTERVAL == 0:
                self.skipped_frames.append(self._picture())
            if closing:
                opening = max(opening - OPEN / CLOSING_STEPS, 0)
            elif self._block_height() > 0.23 or self._arm.flange_height() > 0.5:
                return

    def _simulate(self) -> None:
        bullet.stepSimulation(self._client)
        if self.render_mode == "human":
            time.sleep(STEP_SECONDS)

    def _block_height(self) -> float:
        return bullet.getBasePositionAndOrientation(self._block, self._client)[0][2]

    def _observe(self) -> np.ndarray:
        position, orientation = self._arm.gripper_pose()
        block = bullet.getBasePositionAndOrientation(self._block, self._client)
        (x, y, _), turned = bullet.multiplyTransforms(*bullet.invertTransform(position, orientation), *block)
        angles = bullet.getEulerFromQuaternion(orientation)
        return np.array((*position, *angles, x, y, bullet.getEulerFromQuaternion(turned)[2]), np.float32)

    def _picture(self) -> np.ndarray:
        return self._camera.picture(self._client, *_VIEW_TARGET[:2])
