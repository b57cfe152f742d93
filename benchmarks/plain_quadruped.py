"""examples/quadruped.py as a Gymnasium environment with one robot, written straight against PyBullet.

With `merge_links`, it loads the robot as `seedpod.bullet.Robots` does, and a test finds the same episodes. Then the
only difference is that its arithmetic is not batched.
"""

from typing import Any

import gymnasium
import numpy as np

from examples import quadruped
from examples.quadruped import HEIGHT, HIGHEST_COMMAND, LIFT, LOWEST_COMMAND, REACH, STANDING, TROT_PHASES, TROT_STEPS
from seedpod.bullet import asset, connect
from seedpod_trainer.tasks.bullet.engine import bullet

_LEGS = ("FR", "FL", "RR", "RL")


class PlainQuadruped(gymnasium.Env):
    observation_space = quadruped.Quadruped.observation_space
    action_space = quadruped.Quadruped.action_space

    def __init__(self, merge_links: bool = False) -> None:
        client = self.client = connect()
        bullet.setGravity(0, 0, -9.81, client)
        bullet.setPhysicsEngineParameter(
            fixedTimeStep=0.02,
            numSubSteps=2,
            numSolverIterations=8,
            deterministicOverlappingPairs=1,
            physicsClientId=client,
        )
        flags = bullet.URDF_USE_INERTIA_FROM_FILE | bullet.URDF_IGNORE_VISUAL_SHAPES
        flags |= bullet.URDF_MERGE_FIXED_LINKS if merge_links else 0
        self.body = bullet.loadURDF(asset("a1/a1.urdf"), flags=flags, physicsClientId=client)
        plane = bullet.createCollisionShape(bullet.GEOM_PLANE, physicsClientId=client)
        self.floor = bullet.createMultiBody(0, plane, physicsClientId=client)
        infos = [bullet.getJointInfo(self.body, link, client) for link in range(bullet.getNumJoints(self.body, client))]
        links = {info[12].decode(): info[0] for info in infos}
        self.joints = [links[f"{leg}_{part}"] for leg in _LEGS for part in ("hip", "upper", "lower")]
        self.feet = [links[f"{leg}_lower" if merge_links else f"{leg}_toe"] for leg in _LEGS]
        self.max_torques = [infos[joint][10] for joint in self.joints]
        self.mass = bullet.getDynamicsInfo(self.body, -1, client)[0]
        for link in range(-1, len(infos)):
            bullet.changeDynamics(self.body, link, lateralFriction=1, physicsClientId=client)
        self.start_state = bullet.saveState(client)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        angles = STANDING + self.np_random.uniform(-0.1, 0.1, 12)
        friction, payload = self.np_random.uniform(0.4, 1.2), self.np_random.uniform(-1, 3)
        bullet.restoreState(self.start_state, physicsClientId=self.client)
        bullet.changeDynamics(self.floor, -1, lateralFriction=friction, physicsClientId=self.client)
        bullet.changeDynamics(self.body, -1, mass=self.mass + payload, physicsClientId=self.client)
        bullet.resetBasePositionAndOrientation(self.body, (0, 0, HEIGHT + 0.03), (0, 0, 0, 1), self.client)
        for joint, angle in zip(self.joints, angles, strict=True):
            bullet.resetJointState(self.body, joint, angle, 0.0, self.client)
        self.command = self.np_random.uniform(LOWEST_COMMAND, HIGHEST_COMMAND)
        self.steps = 0
        self.last_action = np.zeros(12)
        self.total_error = 0.0
        self.read()
        return self.observe(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        lifts = np.maximum(np.sin(2 * np.pi * self.steps / TROT_STEPS + TROT_PHASES), 0)[:, None] * LIFT
        bullet.setJointMotorControlArray(
            self.body,
            self.joints,
            bullet.POSITION_CONTROL,
            (STANDING + lifts.ravel() + REACH * action).tolist(),
            forces=self.max_torques,
            positionGains=[0.25] * 12,
            physicsClientId=self.client,
        )
        bullet.stepSimulation(self.client)
        self.steps += 1
        self.read()
        error = np.linalg.norm(self.velocity[:2] - self.command[:2])
        fell = self.height < 0.15 or self.up[2] < 0.5
        reward = self.reward(action, error)

        self.last_action = action.astype(np.float64)
        self.total_error += error
        if self.steps % quadruped.COMMAND_STEPS == 0:
            self.command = self.np_random.uniform(LOWEST_COMMAND, HIGHEST_COMMAND)
        if self.steps % quadruped.PUSH_STEPS == 0:
            linear, angular = bullet.getBaseVelocity(self.body, self.client)
            push = 0.5 * self.np_random.uniform((-1, -1, 0), (1, 1, 0))
            bullet.resetBaseVelocity(self.body, push + linear, angular, self.client)
        info = {"speed_error": self.total_error / self.steps, "fell": fell}
        return self.observe(), reward, fell, self.steps >= 500, info

    def read(self) -> None:
        position, orientation = bullet.getBasePositionAndOrientation(self.body, self.client)
        rotation = np.array(bullet.getMatrixFromQuaternion(orientation)).reshape(3, 3)
        self.height = position[2]
        self.up = rotation[2]
        self.velocity, self.angular_velocity = np.array(bullet.getBaseVelocity(self.body, self.client)) @ rotation
        joints = bullet.getJointStates(self.body, self.joints, self.client)
        self.angles = np.array([joint[0] for joint in joints])
        self.speeds = np.array([joint[1] for joint in joints])

    def reward(self, action: np.ndarray, error: float) -> float:
        contacts = bullet.getContactPoints(self.body, self.floor, -2, -2, self.client)
        pressing = [contact[3] for contact in contacts if contact[9] > 0]
        touching = np.array([foot in pressing for foot in self.feet])
        should_stand = np.sin(2 * np.pi * (self.steps - 2) / TROT_STEPS + TROT_PHASES) <= 0
        turning_error = self.angular_velocity[2] - self.command[2]
        gains = np.exp(-(error**2) / 0.25) + 0.5 * np.exp(-(turning_error**2) / 0.25)
        gains += max(1.5 - error, 0) + 0.5 * np.mean(touching == should_stand)
        costs = (
            0.5 * self.velocity[2] ** 2
            + 0.02 * np.sum(self.angular_velocity[:2] ** 2)
            + 3 * np.sum(self.up[:2] ** 2)
            + 30 * (self.height - HEIGHT) ** 2
            + 0.01 * np.sum((action - self.last_action) ** 2)
        )
        return max(gains - costs, 0)

    def observe(self) -> np.ndarray:
        phase = 2 * np.pi * self.steps / TROT_STEPS
        senses = [self.velocity, self.angular_velocity, self.up, self.angles - STANDING, self.speeds]
        orders = [self.command, self.last_action, [np.sin(phase), np.cos(phase)]]
        return np.concatenate(senses + orders, dtype=np.float32)

    def close(self) -> None:
        bullet.disconnect(self.client)
