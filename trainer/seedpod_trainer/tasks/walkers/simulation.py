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

# Fields of what `getJointInfo` returns. In PyBullet a joint and the link that it moves have the same index.
_INDEX = 0
_JOINT_NAME = 1
_LIMITS = slice(8, 10)
_LINK_NAME = 12
_ANY_LINK = -2


class WalkerSimulation:
    """A floor and a robot.

    `reset` and `step` return a *reading*. It is a flat list of the torso's features, each joint's angle and speed, each
    foot's contact, and last the distance to the target.
    """

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        client = connect()
        self.client = client
        self.floor = _create_scene(client)
        flags = bullet.URDF_USE_SELF_COLLISION | bullet.URDF_USE_SELF_COLLISION_EXCLUDE_ALL_PARENTS
        (self.body,) = bullet.loadMJCF(
            asset(f"mjcf/{robot.model}"), flags | bullet.URDF_GOOGLEY_UNDEFINED_COLORS, physicsClientId=client
        )
        link_count = bullet.getNumJoints(self.body, client)
        joint_infos = [bullet.getJointInfo(self.body, link, client) for link in range(link_count)]
        joints = {info[_JOINT_NAME].decode(): info[_INDEX] for info in joint_infos}
        links = {info[_LINK_NAME].decode(): info[_INDEX] for info in joint_infos}
        self.joints = tuple(joints[name] for name in robot.gears)
        self.limits = np.array([joint_infos[joint][_LIMITS] for joint in self.joints])
        self.feet = tuple(links[name] for name in robot.feet)
        # Planar robots hang from a fixed base by slides, so their torso is a link. Elsewhere it is the base.
        self.torso = links.get("torso")
        for link in range(link_count):  # turn off the default motors, which would hold the joints still
            bullet.setJointMotorControl2(self.body, link, bullet.POSITION_CONTROL, force=0, physicsClientId=client)
        self.random = np.random.default_rng()
        self.rest_height = 0.0
        weights = robot.centre_weights or dict.fromkeys(links, 1)
        self._centre_links = tuple(links[name] for name in weights)
        self._centre_weights = tuple(weights.values())
        # The robot's position is the mean of its parts: the links, and the base if that is the torso.
        self._part_count = link_count + 1 if self.torso is None else link_count
        self._contacts = [False] * len(self.feet)
        self._start_state: int | None = None

    def reset(self, seed: int | None) -> list[float]:
        if seed is not None:
            self.random = np.random.default_rng(seed)
        if self._start_state is not None:
            bullet.restoreState(self._start_state, physicsClientId=self.client)
        angles = self.random.uniform(-START_NOISE, START_NOISE, len(self.joints))
        for joint, angle in zip(self.joints, angles.tolist(), strict=True):
            bullet.resetJointState(self.body, joint, angle, 0.0, self.client)
        self._contacts = [False] * len(self.feet)
        self.rest_height = self.robot.rest_height or self.position()[2]
        reading = self._read()
        if self._start_state is None:
            self._start_state = bullet.saveState(self.client)
            # From here on the public task counts the floor, at the origin, among the robot's parts.
            self._part_count += 1
        return reading

    def step(self, torques: list[float]) -> list[float]:
        body = self.body
        client = self.client
        bullet.setJointMotorControlArray(
            body, self.joints, bullet.TORQUE_CONTROL, forces=torques, physicsClientId=client
        )
        bullet.stepSimulation(client)
        # The public task looks at the feet after it has built the observation, so contacts are seen one step late.
        reading = self._read()
        contacts = bullet.getContactPoints(body, self.floor, _ANY_LINK, _ANY_LINK, client)
        touching = [contact[3] for contact in contacts]  # linkIndexA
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
        body = self.body
        client = self.client
        if self.torso is None:
            (x, y, height), orientation = bullet.getBasePositionAndOrientation(body, client)
            vx, vy, vz = bullet.getBaseVelocity(body, client)[0]
        else:
            torso = bullet.getLinkState(body, self.torso, 1, 0, client)
            height = torso[0][2]
            orientation = torso[1]
            vx, vy, vz = torso[6]
            x = y = 0.0  # the torso is among the links that are summed below
        links = bullet.getLinkStates(body, self._centre_links, 0, 0, client)
        for link, weight in zip(links, self._centre_weights, strict=True):
            centre = link[0]
            x += weight * centre[0]
            y += weight * centre[1]
        to_target_x = TARGET_X - x / self._part_count
        to_target_y = -y / self._part_count
        roll, pitch, yaw = bullet.getEulerFromQuaternion(orientation)
        bearing = atan2(to_target_y, to_target_x) - yaw
        scaled_cos = SPEED_SCALE * cos(yaw)
        scaled_sin = SPEED_SCALE * sin(yaw)
        reading = [
            height - self.rest_height,
            sin(bearing),
            cos(bearing),
            scaled_cos * vx + scaled_sin * vy,  # forward speed
            scaled_cos * vy - scaled_sin * vx,  # sideways speed
            SPEED_SCALE * vz,
            roll,
            pitch,
        ]
        for joint in bullet.getJointStates(body, self.joints, client):
            reading += joint[:2]  # angle and speed
        reading += self._contacts
        reading.append(hypot(to_target_x, to_target_y))
        return reading


def _create_scene(client: int) -> int:
    """Set up the physics and the floor as the public tasks do. Returns the floor's id."""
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
