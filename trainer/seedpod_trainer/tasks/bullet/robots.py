"""Copies of one URDF robot on a floor, read and driven as arrays."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from seedpod_core.errors import InputError
from seedpod_trainer.system.streams import silenced
from seedpod_trainer.tasks.bullet.camera import Camera
from seedpod_trainer.tasks.bullet.engine import bullet, connect

_BASE = -1
_ANY_LINK = -2
_SOLVER_ITERATIONS = 8
_SERVO_SECONDS = 0.04  # in which a joint closes most of the gap to its target, if its torque allows


class RobotState(NamedTuple):
    """Each array has a row for each robot that was read. Vectors are in the base's own frame, unless they say not."""

    position: np.ndarray
    """[N, 3], of the base, in the world."""
    rotation: np.ndarray
    """[N, 3, 3], from the base's frame to the world's. Its last row is the direction of up, as the base sees it."""
    velocity: np.ndarray
    """[N, 3], in m/s."""
    angular_velocity: np.ndarray
    """[N, 3], in rad/s."""
    angles: np.ndarray
    """[N, joints]. For a sliding joint, its position."""
    speeds: np.ndarray
    """[N, joints]."""


class _Joint(NamedTuple):
    """PyBullet gives a joint and the link that it moves the same index."""

    link: int
    name: str
    link_name: str
    low: float
    high: float
    max_torque: float


class Robots:
    """`count` robots, each in a physics client of its own. One step lasts `step_seconds`, cut into `substeps`.

    Links that are fixed to each other are merged, and a robot's links do not collide with each other. For anything that
    this class lacks, call PyBullet with `physicsClientId=robots.clients[index]` and the ids `body` and `floor`.
    """

    def __init__(
        self, urdf: str | Path, count: int, *, step_seconds: float = 0.02, substeps: int = 2, fixed_base: bool = False
    ) -> None:
        if not Path(urdf).is_file():
            raise InputError(f"task: there is no URDF file at {urdf}.")
        self._urdf = str(urdf)
        self._fixed_base = fixed_base
        self.clients = [connect() for _ in range(count)]
        for client in self.clients:
            bullet.setGravity(0, 0, -9.81, client)
            bullet.setPhysicsEngineParameter(
                fixedTimeStep=step_seconds,
                numSubSteps=substeps,
                numSolverIterations=_SOLVER_ITERATIONS,
                deterministicOverlappingPairs=1,
                physicsClientId=client,
            )
            self.body = self._load(client, bullet.URDF_IGNORE_VISUAL_SHAPES)  # the meshes are most of the memory
            plane = bullet.createCollisionShape(bullet.GEOM_PLANE, physicsClientId=client)
            self.floor = bullet.createMultiBody(0, plane, physicsClientId=client)
        joints = _moving_joints(self.clients[0], self.body, self._urdf)
        self.joint_names = [joint.name for joint in joints]
        """Those that move, in the order of the file. Every array of joints has this order."""
        self.joint_limits = np.array([(joint.low, joint.high) for joint in joints])
        """[joints, 2], as in the URDF."""
        self.max_torques = [joint.max_torque or np.inf for joint in joints]
        """The URDF's `effort`."""
        self._joints = [joint.link for joint in joints]
        base_name = bullet.getBodyInfo(self.body, self.clients[0])[0].decode()
        self._links = {base_name: _BASE} | {joint.link_name: joint.link for joint in joints}
        self._gains = [min(1.0, step_seconds / substeps / _SERVO_SECONDS)] * len(joints)
        self._base_mass = bullet.getDynamicsInfo(self.body, _BASE, self.clients[0])[0]
        self._start_states = [bullet.saveState(client) for client in self.clients]
        self._servos_are_on = True
        self._viewer: int | None = None

    def reset(
        self,
        index: int,
        position: Sequence[float],
        angles: Sequence[float] | np.ndarray,
        *,
        orientation: Sequence[float] = (0, 0, 0, 1),
        friction: float = 1.0,
        payload: float = 0.0,
    ) -> None:
        """Put one robot at rest, with its base's centre of mass at `position`.

        `orientation` is a quaternion, and `payload` is added to the base's mass, in kg.
        """
        client = self.clients[index]
        bullet.restoreState(self._start_states[index], physicsClientId=client)
        bullet.changeDynamics(self.floor, _BASE, lateralFriction=friction, physicsClientId=client)
        for link in self._links.values():  # a contact's friction is the product of both sides'
            bullet.changeDynamics(self.body, link, lateralFriction=1, physicsClientId=client)
        if not self._fixed_base:
            bullet.changeDynamics(self.body, _BASE, mass=self._base_mass + payload, physicsClientId=client)
        self._place(client, position, orientation, angles)

    def step_to(self, angles: np.ndarray) -> None:
        """One step, in which servos move the joints towards `angles` [count, joints], within `max_torques`."""
        self._servos_are_on = True
        for client, targets in zip(self.clients, angles.tolist(), strict=True):
            bullet.setJointMotorControlArray(
                self.body,
                self._joints,
                bullet.POSITION_CONTROL,
                targets,
                forces=self.max_torques,
                positionGains=self._gains,
                physicsClientId=client,
            )
            bullet.stepSimulation(client)

    def step_with(self, torques: np.ndarray) -> None:
        """One step under `torques` [count, joints], clipped to `max_torques`."""
        limits = np.array(self.max_torques)
        for client, forces in zip(self.clients, np.clip(torques, -limits, limits).tolist(), strict=True):
            if self._servos_are_on:
                self._set_forces(client, bullet.VELOCITY_CONTROL, [0.0] * len(forces))
            self._set_forces(client, bullet.TORQUE_CONTROL, forces)
            bullet.stepSimulation(client)
        self._servos_are_on = False

    def push(self, index: int, velocity: Sequence[float] | np.ndarray) -> None:
        """Add to the velocity of one robot's base, in the world's frame."""
        client = self.clients[index]
        linear, angular = bullet.getBaseVelocity(self.body, client)
        bullet.resetBaseVelocity(self.body, np.add(linear, velocity).tolist(), angular, client)

    def read(self, indices: Sequence[int] | None = None) -> RobotState:
        """The state of these robots, or of all."""
        clients = self.clients if indices is None else [self.clients[index] for index in indices]
        numbers: list[Sequence[float]] = []
        for client in clients:
            position, orientation = bullet.getBasePositionAndOrientation(self.body, client)
            numbers += (position, bullet.getMatrixFromQuaternion(orientation))
            numbers += bullet.getBaseVelocity(self.body, client)
            numbers += [joint[:2] for joint in bullet.getJointStates(self.body, self._joints, client)]
        rows = np.fromiter(chain.from_iterable(numbers), np.float64).reshape(len(clients), -1)
        rotation = rows[:, 3:12].reshape(-1, 3, 3)
        velocities = rows[:, 12:18].reshape(-1, 2, 3) @ rotation
        return RobotState(rows[:, :3], rotation, velocities[:, 0], velocities[:, 1], rows[:, 18::2], rows[:, 19::2])

    def touching(self, links: Sequence[str]) -> np.ndarray:
        """[count, links]: which of these links touched the floor in the last step."""
        unknown = [name for name in links if name not in self._links]
        if unknown:
            raise InputError(f"task: the robot has no moving link {unknown[0]!r}. It has: {', '.join(self._links)}.")
        wanted = [self._links[name] for name in links]
        rows = []
        for client in self.clients:
            contacts = bullet.getContactPoints(self.body, self.floor, _ANY_LINK, _ANY_LINK, client)
            pressing = [contact[3] for contact in contacts if contact[9] > 0]  # the link, and its normal force
            rows.append([link in pressing for link in wanted])
        return np.array(rows)

    def render(self, index: int) -> np.ndarray:
        """A frame of one robot, from a camera that follows it."""
        if self._viewer is None:
            self._viewer = connect()
            self._load(self._viewer, 0)
        position, orientation = bullet.getBasePositionAndOrientation(self.body, self.clients[index])
        self._place(self._viewer, position, orientation, self.read([index]).angles[0])
        return self._camera.render(self._viewer, *position[:2])

    def close(self) -> None:
        for client in [*self.clients, self._viewer]:
            if client is not None:
                bullet.disconnect(client)
        self.clients = []
        self._viewer = None

    @cached_property
    def _camera(self) -> Camera:
        """Far enough to show the robot as it stands in the first frame."""
        corners = np.array([bullet.getAABB(self.body, link, self._viewer) for link in self._links.values()])
        low, high = corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)
        return Camera(1.7 * float(np.linalg.norm(high - low)), yaw=35, pitch=-16, height=high[2] / 2)

    def _load(self, client: int, flags: int) -> int:
        flags |= bullet.URDF_MERGE_FIXED_LINKS | bullet.URDF_USE_INERTIA_FROM_FILE
        with silenced():  # it warns of every link that has no inertia
            return bullet.loadURDF(self._urdf, useFixedBase=self._fixed_base, flags=flags, physicsClientId=client)

    def _place(
        self, client: int, position: Sequence[float], orientation: Sequence[float], angles: Sequence[float] | np.ndarray
    ) -> None:
        bullet.resetBasePositionAndOrientation(self.body, position, orientation, client)
        for joint, angle in zip(self._joints, angles, strict=True):
            bullet.resetJointState(self.body, joint, angle, 0.0, client)

    def _set_forces(self, client: int, mode: int, forces: list[float]) -> None:
        bullet.setJointMotorControlArray(self.body, self._joints, mode, forces=forces, physicsClientId=client)


def _moving_joints(client: int, body: int, urdf: str) -> list[_Joint]:
    """In the file's order, which PyBullet loses when it merges links."""
    order = [element.get("name") for element in ElementTree.parse(urdf).findall("joint")]
    infos = [bullet.getJointInfo(body, link, client) for link in range(bullet.getNumJoints(body, client))]
    moving = [info for info in infos if info[2] != bullet.JOINT_FIXED]
    joints = [_Joint(info[0], info[1].decode(), info[12].decode(), *info[8:11]) for info in moving]
    return sorted(joints, key=lambda joint: order.index(joint.name))
