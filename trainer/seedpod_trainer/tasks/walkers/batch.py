"""The five public walking tasks, with observations and rewards worked out for a whole batch at once."""

from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Box

from seedpod_core.errors import SeedpodError
from seedpod_trainer.tasks.bullet.camera import Camera
from seedpod_trainer.tasks.walkers.robots import Robot
from seedpod_trainer.tasks.walkers.simulation import STEP_SECONDS, TORSO_FEATURES, WalkerWorld

OBSERVATION_LIMIT = 5.0
JOINT_SPEED_SCALE = 0.1
WORK_COST = 2.0
STALL_COST = 0.1
JOINT_LIMIT = 0.99
JOINT_LIMIT_COST = 0.1
FALLEN_REWARD = -1.0
_HEIGHT, _PITCH = 0, 7


class WalkerBatch:
    """A `NativeBatch` of one kind of walker."""

    observation_space: Box
    action_space: Box
    max_episode_steps = 1000
    fps = 60

    def __init__(self, robot: Robot, count: int) -> None:
        self.robot = robot
        self.worlds = [WalkerWorld(robot) for _ in range(count)]
        motors = len(robot.gears)
        first_foot = TORSO_FEATURES + 2 * motors
        size = first_foot + len(robot.feet)
        self.observation_space = Box(-np.inf, np.inf, (size,), np.float32)
        self.action_space = Box(-1.0, 1.0, (motors,), np.float32)
        self._angles = slice(TORSO_FEATURES, first_foot, 2)
        self._speeds = slice(TORSO_FEATURES + 1, first_foot, 2)
        self._off_floor = [first_foot + robot.feet.index(foot) for foot in robot.off_floor]
        self._torques: np.ndarray = np.array([robot.power * gear for gear in robot.gears.values()], robot.torque_type)
        # One affine map turns a reading into an observation. It takes each joint's range to [-1, 1].
        low, high = self.worlds[0].limits.T
        self._scale, self._shift = np.ones(size), np.zeros(size)
        self._scale[self._angles], self._shift[self._angles] = 2 / (high - low), (low + high) / (low - high)
        self._scale[self._speeds] = JOINT_SPEED_SCALE
        self._distances = np.zeros(count)
        self._rest_heights = np.zeros(count)
        self._camera = Camera(robot.camera_distance, yaw=20, pitch=-16, height=robot.camera_height)

    def reset(self, index: int, seed: int | None = None) -> np.ndarray:
        world = self.worlds[index]
        reading = np.array(world.reset(seed))
        self._distances[index], self._rest_heights[index] = reading[-1], world.rest_height
        observation = (reading[:-1] * self._scale + self._shift).astype(np.float32)
        return observation.clip(-OBSERVATION_LIMIT, OBSERVATION_LIMIT)

    def step(
        self, actions: np.ndarray, indices: Sequence[int] | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if not np.isfinite(actions).all():
            raise SeedpodError("An action is not a finite number, so the walker cannot take it.")
        worlds = self.worlds if indices is None else [self.worlds[index] for index in indices]
        chosen = slice(None) if indices is None else list(indices)
        torques = (np.minimum(np.maximum(actions, -1), 1) * self._torques).tolist()
        flat: list[float] = []
        for world, torque in zip(worlds, torques, strict=True):
            flat += world.step(torque)
        readings = np.fromiter(flat, np.float64, len(flat)).reshape(len(worlds), len(self._scale) + 1)

        unclipped = (readings[:, :-1] * self._scale + self._shift).astype(np.float32)
        observations = np.minimum(np.maximum(unclipped, -OBSERVATION_LIMIT), OBSERVATION_LIMIT)
        progress = (self._distances[chosen] - readings[:, -1]) / STEP_SECONDS
        self._distances[chosen] = readings[:, -1]
        fallen = self._fallen(observations, self._rest_heights[chosen])
        rewards = np.where(fallen, FALLEN_REWARD, self.robot.alive_bonus) + progress - self._costs(actions, unclipped)
        exploded = np.isnan(observations.sum(axis=1))
        return observations, rewards, exploded | fallen if self.robot.ends_on_fall else exploded

    def render(self, index: int) -> np.ndarray:
        world = self.worlds[index]
        x, y, _ = world.position()
        return self._camera.picture(world.client, x, y)

    def close(self) -> None:
        while self.worlds:
            self.worlds.pop().close()

    def _fallen(self, observations: np.ndarray, rest_heights: np.ndarray) -> np.ndarray:
        fallen = observations[:, _HEIGHT] + rest_heights <= self.robot.min_height
        if self.robot.max_pitch < np.inf:
            fallen |= np.abs(observations[:, _PITCH]) >= self.robot.max_pitch
        if self._off_floor:
            fallen |= observations[:, self._off_floor].any(axis=1)
        return fallen

    def _costs(self, actions: np.ndarray, unclipped: np.ndarray) -> np.ndarray:
        """Motors pay for the action as it was given, even beyond the bounds at which the torque stops growing."""
        weight = self.robot.effort_weight / actions.shape[1]
        effort = np.abs(actions * unclipped[:, self._speeds]) * (WORK_COST * weight)
        effort += actions * actions * (STALL_COST * weight)
        return (effort + (np.abs(unclipped[:, self._angles]) > JOINT_LIMIT) * JOINT_LIMIT_COST).sum(axis=1)
