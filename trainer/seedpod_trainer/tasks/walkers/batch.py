"""The five walking tasks of pybullet-envs-gymnasium, with observations and rewards computed for a whole batch."""

from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Box

from seedpod_core.errors import SeedpodError
from seedpod_trainer.tasks.bullet.camera import Camera
from seedpod_trainer.tasks.walkers.robots import Robot
from seedpod_trainer.tasks.walkers.simulation import STEP_SECONDS, TORSO_FEATURES, WalkerSimulation

OBSERVATION_LIMIT = 5.0
JOINT_SPEED_SCALE = 0.1
WORK_COST = 2.0
STALL_COST = 0.1
JOINT_LIMIT = 0.99
JOINT_LIMIT_COST = 0.1
FALLEN_REWARD = -1.0
_HEIGHT = 0  # columns of an observation
_PITCH = 7


class WalkerBatch:
    """A `BatchedTask` of one kind of walker. See `WalkerSimulation` for what a *reading* holds."""

    observation_space: Box
    action_space: Box
    max_episode_steps = 1000
    fps = 60

    def __init__(self, robot: Robot, count: int) -> None:
        self.robot = robot
        self.simulations = [WalkerSimulation(robot) for _ in range(count)]
        motors = len(robot.gears)
        first_foot = TORSO_FEATURES + 2 * motors
        size = first_foot + len(robot.feet)
        self.observation_space = Box(-np.inf, np.inf, (size,), np.float32)
        self.action_space = Box(-1.0, 1.0, (motors,), np.float32)
        self._angles = slice(TORSO_FEATURES, first_foot, 2)
        self._speeds = slice(TORSO_FEATURES + 1, first_foot, 2)
        self._off_floor = [first_foot + robot.feet.index(foot) for foot in robot.off_floor]
        self._max_torques: np.ndarray = np.array(
            [robot.power * gear for gear in robot.gears.values()], robot.torque_type
        )
        # One affine map turns a reading into an observation. It takes each joint's range to [-1, 1].
        low, high = self.simulations[0].limits.T
        self._scale = np.ones(size)
        self._shift = np.zeros(size)
        self._scale[self._angles] = 2 / (high - low)
        self._shift[self._angles] = (low + high) / (low - high)
        self._scale[self._speeds] = JOINT_SPEED_SCALE
        self._distances = np.zeros(count)
        self._rest_heights = np.zeros(count)
        self._camera = Camera(robot.camera_distance, yaw=20, pitch=-16, height=robot.camera_height)

    def reset(self, index: int, seed: int | None = None) -> np.ndarray:
        simulation = self.simulations[index]
        reading = np.array(simulation.reset(seed))
        self._distances[index] = reading[-1]
        self._rest_heights[index] = simulation.rest_height
        observation = (reading[:-1] * self._scale + self._shift).astype(np.float32)
        return observation.clip(-OBSERVATION_LIMIT, OBSERVATION_LIMIT)

    def step(
        self, actions: np.ndarray, indices: Sequence[int] | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if not np.isfinite(actions).all():
            raise SeedpodError("An action is not a finite number, so the walker cannot take it.")
        simulations = self.simulations
        rows: slice | list[int] = slice(None)
        if indices is not None:
            simulations = [self.simulations[index] for index in indices]
            rows = list(indices)
        # On arrays this small, np.minimum and np.maximum are faster than np.clip, and np.fromiter than np.array.
        torques = (np.minimum(np.maximum(actions, -1), 1) * self._max_torques).tolist()
        flat: list[float] = []
        for simulation, torque in zip(simulations, torques, strict=True):
            flat += simulation.step(torque)
        readings = np.fromiter(flat, np.float64, len(flat)).reshape(len(simulations), len(self._scale) + 1)

        unclipped = (readings[:, :-1] * self._scale + self._shift).astype(np.float32)
        observations = np.minimum(np.maximum(unclipped, -OBSERVATION_LIMIT), OBSERVATION_LIMIT)
        distances = readings[:, -1]
        progress = (self._distances[rows] - distances) / STEP_SECONDS
        self._distances[rows] = distances
        fallen = self._fallen(observations, self._rest_heights[rows])
        alive_rewards = np.where(fallen, FALLEN_REWARD, self.robot.alive_bonus)
        rewards = alive_rewards + progress - self._costs(actions, unclipped)
        terminated = np.isnan(observations.sum(axis=1))  # the simulation has diverged
        if self.robot.ends_on_fall:
            terminated |= fallen
        return observations, rewards, terminated

    def render(self, index: int) -> np.ndarray:
        simulation = self.simulations[index]
        x, y, _ = simulation.position()
        return self._camera.render(simulation.client, x, y)

    def close(self) -> None:
        while self.simulations:
            self.simulations.pop().close()

    def _fallen(self, observations: np.ndarray, rest_heights: np.ndarray) -> np.ndarray:
        """Which walkers are too low, tilted too far, or touching the floor with a link that must not."""
        fallen = observations[:, _HEIGHT] + rest_heights <= self.robot.min_height
        if self.robot.max_pitch < np.inf:
            fallen |= np.abs(observations[:, _PITCH]) >= self.robot.max_pitch
        if self._off_floor:
            fallen |= observations[:, self._off_floor].any(axis=1)
        return fallen

    def _costs(self, actions: np.ndarray, unclipped: np.ndarray) -> np.ndarray:
        """The penalties for effort and for joints at their limits. Effort counts the action before it is clipped."""
        weight = self.robot.effort_weight / actions.shape[1]
        effort = np.abs(actions * unclipped[:, self._speeds]) * (WORK_COST * weight)
        effort += actions * actions * (STALL_COST * weight)
        at_limit = np.abs(unclipped[:, self._angles]) > JOINT_LIMIT
        return (effort + at_limit * JOINT_LIMIT_COST).sum(axis=1)
