"""`seedpod.check`: whether an environment is fit to train on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from seedpod.runs import Task, train_block
from seedpod_core.spec.presets import resolve
from seedpod_trainer.evaluation.env_checker import CheckReport, check_environment
from seedpod_trainer.evaluation.network_checker import check_network


def check(task: Task, *, settings: Mapping[str, Any] | None = None) -> CheckReport:
    """Test a task's spaces, seeding, speed and rendering, and that two instances leave each other alone.

    `task` and `settings` are those of `train`. The environment runs in this process, for a few seconds.
    With `network.custom`, the user's model is built and checked too.
    """
    spec = resolve(train_block(task, settings))
    report = check_environment(spec)
    if spec.network.custom:
        return replace(report, findings=[*report.findings, check_network(spec, report)])
    return report
