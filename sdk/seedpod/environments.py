"""Importing this registers the built-in tasks, as in `gymnasium.make("seedpod.environments:KukaBulletEnv-v0")`."""

from collections.abc import Mapping
from typing import Any

import seedpod_trainer.tasks  # noqa: F401

__all__ = ["make_environment"]


def make_environment(task: str, args: Mapping[str, Any] | None = None, render_mode: str | None = None) -> Any:
    """A Gymnasium or PettingZoo environment, by any name that a `task` may have. Of a vector environment, one copy."""
    from seedpod_trainer.environments.parallel_api import make_single  # brings in the spec's models, which are slow

    return make_single(task, args or {}, render_mode)
