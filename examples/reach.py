"""A Kuka arm learns to touch a ball, which moves to a new place every two seconds. `make demo` trains it."""

import numpy as np
from gymnasium.spaces import Box

import seedpod
from seedpod.bullet import Camera, Robots, asset, connect

import pybullet  # isort: skip - after seedpod.bullet, which imports it without its banner

URDF = asset("kuka_iiwa/model.urdf")
BASE = (-0.1, 0, 0.07)  # where its centre of mass is when it stands at the origin
HAND = 6  # the last link
READY = np.array([0, 0.4, 0, -1.3, 0, 0.9, 0])  # each joint's angle, in radians
MAX_TURN = 0.12  # of a joint in one step
LOWEST_BALL = (0.35, -0.45, 0.25)  # in metres
HIGHEST_BALL = (0.65, 0.45, 0.8)
BALL_RADIUS = 0.06
BALL_STEPS = 40


class Reach(seedpod.Batch):
    observation_space = Box(-np.inf, np.inf, (13,), np.float32)
    action_space = Box(-1, 1, (7,), np.float32)
    max_episode_steps = 3 * BALL_STEPS
    fps = 20

    def __init__(self, num_envs: int) -> None:
        self.robots = Robots(URDF, num_envs, step_seconds=1 / self.fps, substeps=1, fixed_base=True)
        self.generators = [np.random.default_rng()] * num_envs
        self.steps = np.zeros(num_envs, int)
        self.angles = np.zeros((num_envs, 7))
        self.balls = np.zeros((num_envs, 3))
        self.touched = np.zeros(num_envs)
        self.viewer: Viewer | None = None

    def reset(self, index: int, seed: int) -> np.ndarray:
        self.generators[index] = np.random.default_rng(seed)
        self.robots.reset(index, BASE, READY)
        self.steps[index] = 0
        self.touched[index] = 0
        self.angles[index] = READY
        self.move_ball(index)
        return self.observe(index, self.hand(index))

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        self.robots.step_to(self.angles + MAX_TURN * actions)
        self.steps += 1
        self.angles = self.robots.read().angles
        hands = np.array([self.hand(index) for index in range(len(actions))])
        distances = np.linalg.norm(self.balls - hands, axis=1)
        for index in np.flatnonzero(self.steps % BALL_STEPS == 0):
            self.touched[index] += distances[index] < BALL_RADIUS
            self.move_ball(index)
        info = {"touched": self.touched / 3}  # the share of an episode's balls that the hand came to rest on
        return self.observe(slice(None), hands), -distances, np.zeros(len(actions), bool), info

    def move_ball(self, index: int) -> None:
        self.balls[index] = self.generators[index].uniform(LOWEST_BALL, HIGHEST_BALL)

    def hand(self, index: int) -> np.ndarray:
        link = pybullet.getLinkState(self.robots.body, HAND, 0, True, self.robots.clients[index])
        return np.array(link[0])

    def observe(self, rows: int | slice, hands: np.ndarray) -> np.ndarray:
        return np.concatenate([self.angles[rows], hands, self.balls[rows] - hands], axis=-1, dtype=np.float32)

    def render(self, index: int) -> np.ndarray:
        self.viewer = self.viewer or Viewer()
        return self.viewer.draw(self.angles[index], self.balls[index])

    def close(self) -> None:
        self.robots.close()
        if self.viewer:
            pybullet.disconnect(self.viewer.client)


class Viewer:
    """A scene of its own for the videos, since `Robots` would draw no ball."""

    def __init__(self) -> None:
        self.client = client = connect()
        self.arm = pybullet.loadURDF(URDF, useFixedBase=True, physicsClientId=client)
        sphere = pybullet.createVisualShape(
            pybullet.GEOM_SPHERE, BALL_RADIUS, rgbaColor=(0.1, 0.7, 0.2, 1), physicsClientId=client
        )
        self.ball = pybullet.createMultiBody(baseVisualShapeIndex=sphere, physicsClientId=client)
        self.camera = Camera(1.6, yaw=50, pitch=-20, height=0.45)

    def draw(self, angles: np.ndarray, ball: np.ndarray) -> np.ndarray:
        for joint, angle in enumerate(angles):
            pybullet.resetJointState(self.arm, joint, angle, 0, self.client)
        pybullet.resetBasePositionAndOrientation(self.ball, ball, (0, 0, 0, 1), self.client)
        return self.camera.render(self.client, 0.25, 0)
