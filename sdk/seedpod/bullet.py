"""PyBullet, for a `seedpod.Batch` of your own robot. docs/robots.md goes from a URDF file to a trained policy."""

from seedpod_trainer.tasks.bullet.camera import Camera
from seedpod_trainer.tasks.bullet.engine import asset, connect
from seedpod_trainer.tasks.bullet.robots import Robots, RobotState

__all__ = ["Camera", "RobotState", "Robots", "asset", "connect"]
