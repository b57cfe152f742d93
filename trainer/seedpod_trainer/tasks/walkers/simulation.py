"""One walker in a physics client of its own, read with as few engine calls as the task allows."""

from math import atan2, cos, hypot, sin

import numpy as np

from seedpod_trainer.tasks.bullet.camera import hide
from seedpod_trainer.tasks.bullet.engine import asset, bullet, connect
from seedpod_trainer.tasks.walkers.robots import Robot

STEP_SECONDS = 0.0165
TARGET_X = 1000.0
START_NOISE = 0.1
SPEED_SCALE = 0.3
TORSO_FEATURES = 8


class WalkerWorld:
    """A floor and a robot.

    A reading is a flat list: the torso's features, each joint's angle and speed, each foot's contact, and last the
    distance to the target.
    """

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self.client = client = connect()
        self.floor = _lay_floor(client)
        flags = bullet.URDF_USE_SELF_COLLISION | bullet.URDF_USE_SELF_COLLISION_EXCLUDE_ALL_PARENTS
        (self.body,) = bullet.loadMJCF(
            asset(f"mjcf/{robot.model}"), flags | bullet.URDF_GOOGLEY_UNDEFINED_COLORS, physicsClientId=client
        )
        count = bullet.getNumJoints(self.body, client)
        described = [bullet.getJointInfo(self.body, link, client) for link in range(count)]
        joints = {joint[1].decode(): joint[0] for joint in described}
        links = {joint[12].decode(): joint[0] for joint in described}
        self.joints = tuple(joints[name] for name in robot.gears)
        self.limits = np.array([described[joint][8:10] for joint in self.joints])
        self.feet = tuple(links[name] for name in robot.feet)
        # Planar robots hang from a fixed base by slides, so their torso is a link. Elsewhere it is the base.
        self.torso = links.get("torso")
        for link in range(count):
            bullet.setJointMotorControl2(self.body, link, bullet.POSITION_CONTROL, force=0, physicsClientId=client)
        self.random = np.random.default_rng()
        self.rest_height = 0.0
        weights = robot.centre_weights or dict.fromkeys(links, 1)
        self._weighed, self._weights = tuple(links[name] for name in weights), tuple(weights.values())
        self._parts = count + (self.torso is None)
        self._contacts = [False] * len(self.feet)
        self._start: int | None = None

    def reset(self, seed: int | None) -> list[float]:
        if seed is not None:
            self.random = np.random.default_rng(seed)
        if self._start is not None:
            bullet.restoreState(self._start, physicsClientId=self.client)
        angles = self.random.uniform(-START_NOISE, START_NOISE, len(self.joints))
        for joint, angle in zip(self.joints, angles.tolist(), strict=True):
            bullet.resetJointState(self.body, joint, angle, 0.0, self.client)
        self._contacts = [False] * len(self.feet)
        self.rest_height = self.robot.rest_height or self.position()[2]
        reading = self._read()
        if self._start is None:
            self._start = bullet.saveState(self.client)
            # From here on the public task counts the floor, at the origin, among the robot's parts.
            self._parts += 1
        return reading

    def step(self, torques: list[float]) -> list[float]:
        body, client = self.body, self.client
        bullet.setJointMotorControlArray(
            body, self.joints, bullet.TORQUE_CONTROL, forces=torques, physicsClientId=client
        )
        bullet.stepSimulation(client)
        # The public task looks at the feet after it has built the observation, so contacts are seen one step late.
        reading = self._read()
        touching = [point[3] for point in bullet.getContactPoints(body, self.floor, -2, -2, client)]
        self._contacts = [foot in touching for foot in self.feet]
        return reading

    def position(self) -> tuple[float, float, float]:
        """Where the torso is."""
        if self.torso is None:
            return bullet.getBasePositionAndOrientation(self.body, self.client)[0]
        return bullet.getLinkState(self.body, self.torso, 0, 0, self.client)[0]

    def close(self) -> None:
        bullet.disconnect(self.client)

    def _read(self) -> list[float]:
        body, client = self.body, self.client
        if self.torso is None:
            (x, y, height), orientation = bullet.getBasePositionAndOrientation(body, client)
            vx, vy, vz = bullet.getBaseVelocity(body, client)[0]
        else:
            torso = bullet.getLinkState(body, self.torso, 1, 0, client)
            x, y, height, orientation, (vx, vy, vz) = 0.0, 0.0, torso[0][2], torso[1], torso[6]
        for link, weight in zip(bullet.getLinkStates(body, self._weighed, 0, 0, client), self._weights, strict=True):
            centre = link[0]
            x += weight * centre[0]
            y += weight * centre[1]
        ahead, aside = TARGET_X - x / self._parts, -y / self._parts
        roll, pitch, yaw = bullet.getEulerFromQuaternion(orientation)
        bearing = atan2(aside, ahead) - yaw
        along, across = SPEED_SCALE * cos(yaw), SPEED_SCALE * sin(yaw)
        reading = [
            height - self.rest_height,
            sin(bearing),
            cos(bearing),
            along * vx + across * vy,
            along * vy - across * vx,
            SPEED_SCALE * vz,
            roll,
            pitch,
        ]
        for joint in bullet.getJointStates(body, self.joints, client):
            reading += joint[:2]
        reading += self._contacts
        reading.append(hypot(ahead, aside))
        return reading


def _lay_floor(client: int) -> int:
    bullet.resetSimulation(physicsClientId=client)
    bullet.setGravity(0, 0, -9.8, client)
    bullet.setDefaultContactERP(0.9, client)
    bullet.setPhysicsEngineParameter(
        fixedTimeStep=STEP_SECONDS,
        numSubSteps=4,
        numSolverIterations=5,
        deterministicOverlappingPairs=1,
        physicsClientId=client,
    )
    (floor,) = bullet.loadSDF(asset("plane_stadium.sdf"), physicsClientId=client)
    bullet.changeDynamics(floor, -1, lateralFriction=0.8, restitution=0.5, physicsClientId=client)
    hide(client, floor)
    return floor
