"""Importing this registers the built-in tasks, as in `gymnasium.make("seedpod.environments:KukaBulletEnv-v0")`."""

from seedpod_trainer.environments.parallel_api import make_environment

__all__ = ["make_environment"]
