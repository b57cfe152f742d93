"""Pictures of a simulation, made without a display."""

from collections.abc import Sequence

import numpy as np

from seedpod_trainer.tasks.engine import bullet

WIDTH, HEIGHT = 480, 368


class Camera:
    def __init__(self, distance: float, yaw: float, pitch: float) -> None:
        self.distance, self.yaw, self.pitch = distance, yaw, pitch

    def picture(self, client: int, target: Sequence[float]) -> np.ndarray:
        view = bullet.computeViewMatrixFromYawPitchRoll(target, self.distance, self.yaw, self.pitch, 0, 2)
        lens = bullet.computeProjectionMatrixFOV(45, WIDTH / HEIGHT, 0.1, 100)
        pixels = bullet.getCameraImage(WIDTH, HEIGHT, view, lens, physicsClientId=client)[2]
        return np.asarray(pixels, np.uint8).reshape(HEIGHT, WIDTH, 4)[..., :3].copy()
