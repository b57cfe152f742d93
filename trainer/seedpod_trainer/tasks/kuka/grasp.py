"""PyBullet's Kuka grasping task, without the limit on joint speed that makes the original unsolvable."""

import time
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from seedpod_trainer.system.streams import silenced
from seedpod_trainer.tasks.bullet.camera import Camera, hide
from seedpod_trainer.tasks.bullet.engine import asset, bullet, connect
from seedpod_trainer.tasks.kuka.arm import FLANGE, OPEN_ANGLE, Arm

STEP_SECONDS = 1 / 240
MOVE_PER_STEP = 0.005
TURN_PER_STEP = 0.05
DESCENT_PER_STEP = 0.002
CONTACT_DISTANCE = 0.005
CLOSING_STEPS = 100
LIFTING_STEPS = 1000
SUCCESS_HEIGHT = 0.2
GRASP_REWARD = 10_000.0
DISTANCE_COST = 10.0
TURN_COST = 10.0
_STOP_BLOCK_HEIGHT = 0.23  # the scripted lift ends when the block or the flange is this high
_STOP_FLANGE_HEIGHT = 0.5
_FRAME_INTERVAL = 4  # physics steps between the frames of the scripted grasp
_FLOOR_HEIGHT = -1.0
_CAMERA_POSE = (1.75, 35, -24)  # distance, yaw, pitch
_CAMERA_TARGET = (0.42, 0.05, 0.16)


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
        """Under `rgb_array`, the frames of the closing and lifting, all of which happen inside the last step."""
        client = connect(window=render_mode == "human")
        self._client = client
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
        self._start_state = bullet.saveState(client)
        target_height = _CAMERA_TARGET[2] - _FLOOR_HEIGHT
        self._camera = Camera(*_CAMERA_POSE, height=target_height, floor=_FLOOR_HEIGHT, shadows=False)
        if render_mode == "human":
            bullet.configureDebugVisualizer(bullet.COV_ENABLE_GUI, 0, physicsClientId=client)
            bullet.resetDebugVisualizerCamera(*_CAMERA_POSE, _CAMERA_TARGET, client)
        elif render_mode:
            hide(client, floor)
            bullet.changeVisualShape(self._block, -1, rgbaColor=(0.9, 0.15, 0.15, 1), physicsClientId=client)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        x, y, turn = self.np_random.random(3).tolist()
        bullet.restoreState(self._start_state, physicsClientId=self._client)
        # The two roundings of pi are the original's.
        orientation = bullet.getQuaternionFromEuler((0, 0, 1.57 + 3.1415925438 * turn))
        position = (0.55 + 0.12 * x, 0.2 * y, -0.15)
        bullet.resetBasePositionAndOrientation(self._block, position, orientation, self._client)
        self._arm.reset_motors()
        self.skipped_frames = []
        self._simulate()
        return self._observe(), {"is_success": False}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        dx, dy, turn = np.asarray(action).tolist()
        self._arm.move(dx * MOVE_PER_STEP, dy * MOVE_PER_STEP, -DESCENT_PER_STEP, turn * TURN_PER_STEP, OPEN_ANGLE)
        self._simulate()
        touches_tray = bool(
            bullet.getClosestPoints(self._tray, self._arm.body, CONTACT_DISTANCE, physicsClientId=self._client)
        )
        if touches_tray:
            self._grasp()
        success = self._block_height() > SUCCESS_HEIGHT
        closest = bullet.getClosestPoints(self._block, self._arm.body, 1000, -1, FLANGE, physicsClientId=self._client)
        distance = closest[0][8]  # contactDistance
        bonus = GRASP_REWARD if success else 0.0
        reward = bonus - DISTANCE_COST * distance - TURN_COST * abs(turn * TURN_PER_STEP)
        return self._observe(), reward, touches_tray, False, {"is_success": success}

    def render(self) -> np.ndarray | None:
        return self._frame() if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        if self._client >= 0:
            with silenced():  # a window prints as it closes
                bullet.disconnect(self._client)
            self._client = -1

    def _grasp(self) -> None:
        """The scripted end of an episode: close the fingers, then lift."""
        finger_angle = OPEN_ANGLE
        for step in range(CLOSING_STEPS + LIFTING_STEPS):
            closing = step < CLOSING_STEPS
            rise = 0.0001 if closing else 0.001
            self._arm.move(0, 0, rise, 0, finger_angle)
            self._simulate()
            if self.render_mode == "rgb_array" and step % _FRAME_INTERVAL == 0:
                self.skipped_frames.append(self._frame())
            if closing:
                finger_angle = max(finger_angle - OPEN_ANGLE / CLOSING_STEPS, 0)
            elif self._block_height() > _STOP_BLOCK_HEIGHT or self._arm.flange_height() > _STOP_FLANGE_HEIGHT:
                return

    def _simulate(self) -> None:
        bullet.stepSimulation(self._client)
        if self.render_mode == "human":
            time.sleep(STEP_SECONDS)

    def _block_height(self) -> float:
        return bullet.getBasePositionAndOrientation(self._block, self._client)[0][2]

    def _observe(self) -> np.ndarray:
        position, orientation = self._arm.gripper_pose()
        angles = bullet.getEulerFromQuaternion(orientation)
        block_pose = bullet.getBasePositionAndOrientation(self._block, self._client)
        world_to_gripper = bullet.invertTransform(position, orientation)
        (block_x, block_y, _), block_orientation = bullet.multiplyTransforms(*world_to_gripper, *block_pose)
        _, _, block_yaw = bullet.getEulerFromQuaternion(block_orientation)
        return np.array((*position, *angles, block_x, block_y, block_yaw), np.float32)

    def _frame(self) -> np.ndarray:
        return self._camera.render(self._client, *_CAMERA_TARGET[:2])
