"""An environment of your own, for bring-your-own-environment.ipynb: push a puck until it rests on a mark."""

import gymnasium
import numpy as np
import pybullet
from pybullet_utils.bullet_client import BulletClient


class Puck(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4,), np.float32)
    action_space = gymnasium.spaces.Box(-1, 1, (2,), np.float32)

    def __init__(self, mass=1.0, render_mode=None):
        self.render_mode = render_mode
        # A client for each instance: one process steps many of them.
        self.physics = physics = BulletClient(pybullet.DIRECT)
        physics.setTimeStep(1 / 20)
        disc = physics.createVisualShape(pybullet.GEOM_CYLINDER, radius=0.1, length=0.05, rgbaColor=(0.1, 0.3, 0.9, 1))
        mark = physics.createVisualShape(pybullet.GEOM_CYLINDER, radius=0.2, length=0.01, rgbaColor=(1, 0.7, 0.1, 1))
        shape = physics.createCollisionShape(pybullet.GEOM_CYLINDER, radius=0.1, height=0.05)
        self.puck = physics.createMultiBody(mass, shape, disc)
        physics.createMultiBody(0, -1, mark, (0, 0, -0.03))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)  # all randomness comes from self.np_random, which this seeds
        self.physics.resetBasePositionAndOrientation(self.puck, (*self.np_random.uniform(-1, 1, 2), 0), (0, 0, 0, 1))
        return self._observe(), {}

    def step(self, action):
        self.physics.applyExternalForce(self.puck, -1, (*(3 * action), 0), (0, 0, 0), pybullet.LINK_FRAME)
        self.physics.stepSimulation()
        observation = self._observe()
        distance, speed = np.linalg.norm(observation.reshape(2, 2), axis=1)
        # Numbers in the last step's info become curves.
        return observation, -distance, False, False, {"is_success": distance < 0.1 and speed < 0.2}

    def _observe(self):
        position = self.physics.getBasePositionAndOrientation(self.puck)[0]
        velocity = self.physics.getBaseVelocity(self.puck)[0]
        return np.array([*position[:2], *velocity[:2]], np.float32)

    def render(self):
        view = self.physics.computeViewMatrix((0, -2, 2.5), (0, 0, 0), (0, 0, 1))
        lens = self.physics.computeProjectionMatrixFOV(45, 4 / 3, 0.1, 10)
        pixels = self.physics.getCameraImage(320, 240, view, lens)[2]
        return np.reshape(pixels, (240, 320, 4))[..., :3].astype(np.uint8)

    def close(self):
        self.physics.disconnect()


gymnasium.register("Puck-v0", Puck, max_episode_steps=60)
