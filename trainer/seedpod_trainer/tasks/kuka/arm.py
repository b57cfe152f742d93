"""The Kuka arm and its gripper, steered by a target position for the flange: the last link before the gripper."""

import math

from seedpod_trainer.tasks.bullet.engine import asset, bullet

FLANGE = 6  # link indices
GRIPPER = 7
OPEN_ANGLE = 0.3  # of each finger
REACH_X = (0.5, 0.65)
REACH_Y = (-0.17, 0.22)

_START_TARGET = (0.537, 0.0, 0.5)
_START_ANGLES = (
    *(0.006418, 0.413184, -0.011401, -1.589317, 0.005379, 1.137684, -0.006539),
    *(0.000048, -0.299912, 0.0, -0.000043, 0.29996, 0.0, -0.0002),
)
_DOWNWARD = bullet.getQuaternionFromEuler((0, -math.pi, 0))
_DAMPING = (0.00001,) * len(_START_ANGLES)
_ARM_FORCE = 200.0
# The arm's seven joints, the wrist, the two fingers, and their tips.
_MOTORS = (*range(7), 7, 8, 11, 10, 13)
_FORCES = (*[_ARM_FORCE] * 8, 2.0, 2.5, 2.0, 2.0)
_GAINS = (*[0.3] * 7, *[0.1] * 5)


class Arm:
    """The arm of PyBullet's `KukaGymEnv`. The one change to its physics is that the motors have no speed limit."""

    def __init__(self, client: int) -> None:
        self.client = client
        (self.body,) = bullet.loadSDF(asset("kuka_iiwa/kuka_with_gripper2.sdf"), physicsClientId=client)
        bullet.resetBasePositionAndOrientation(self.body, (-0.1, 0, 0.07), (0, 0, 0, 1), client)
        for joint, angle in enumerate(_START_ANGLES):
            bullet.resetJointState(self.body, joint, angle, physicsClientId=client)
        self.reset_motors()

    def reset_motors(self) -> None:
        """Aim the motors at the starting pose. A saved state does not hold their targets."""
        self._target = _START_TARGET
        self._turn = 0.0
        bullet.setJointMotorControlArray(
            self.body,
            range(len(_START_ANGLES)),
            bullet.POSITION_CONTROL,
            targetPositions=_START_ANGLES,
            forces=[_ARM_FORCE] * len(_START_ANGLES),
            physicsClientId=self.client,
        )

    def move(self, dx: float, dy: float, dz: float, turn: float, finger_angle: float) -> None:
        """Shift the target, within reach, and aim the motors at it."""
        x, y, z = self._target
        self._target = (_clamp(x + dx, *REACH_X), _clamp(y + dy, *REACH_Y), z + dz)
        self._turn += turn
        angles = bullet.calculateInverseKinematics(
            self.body, FLANGE, self._target, _DOWNWARD, jointDamping=_DAMPING, physicsClientId=self.client
        )
        bullet.setJointMotorControlArray(
            self.body,
            _MOTORS,
            bullet.POSITION_CONTROL,
            targetPositions=(*angles[:7], self._turn, -finger_angle, finger_angle, 0, 0),
            forces=_FORCES,
            positionGains=_GAINS,
            physicsClientId=self.client,
        )

    def gripper_pose(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The gripper's position, and its orientation as a quaternion."""
        return bullet.getLinkState(self.body, GRIPPER, 0, 0, self.client)[:2]

    def flange_height(self) -> float:
        return bullet.getLinkState(self.body, FLANGE, 0, 0, self.client)[0][2]


def _clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
