"""`seedpod.check`: whether an environment is fit to train on."""

from collections.abc import Mapping
from typing import Any

from seedpod.runs import Task, train_block
from seedpod_core.spec.presets import resolve
from seedpod_trainer.evaluation.env_checker import CheckReport, check_environment


def check(task: Task, *, settings: Mapping[str, Any] | None = None) -> CheckReport:
    """Test a task's spaces, seeding, speed and rendering, and that two instances leave each other alone.

    `task` and `settings` are those of `train`. The environment runs in this process, for a few seconds.
    """
    return check_environment(resolve(train_block(task, settings)))
