"""`seedpod.evaluate`: scoring a stored run, or every seed of a study, again."""

from collections.abc import Mapping
from typing import Any

from seedpod import runs
from seedpod.evaluating.results import StudyEvaluation
from seedpod.evaluating.study import evaluate_study
from seedpod_core.errors import InputError
from seedpod_core.store import Location
from seedpod_core.study_output import StudyOutput

__all__ = ["StudyEvaluation", "evaluate", "evaluate_study"]


def evaluate(
    run: Location,
    *,
    episodes: int | None = None,
    checkpoint: str | int = "latest",
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    gui: bool = False,
    trust_code: bool = False,
) -> runs.Evaluation | StudyEvaluation:
    """Play deterministic episodes, on the fixed evaluation seeds or on those from `seed` on.

    `settings` may change the task, the environment or the evaluation. `gui` shows the episodes in a window.
    A run gives an `Evaluation`. A study's output gives a `StudyEvaluation` of all its seeds, and there a list among
    the `settings` is a sweep over its values.
    """
    options: dict[str, Any] = {"episodes": episodes, "checkpoint": checkpoint, "settings": settings, "seed": seed}
    if not StudyOutput(run).exists():
        return runs.evaluate(run, gui=gui, trust_code=trust_code, **options)
    if gui:
        raise InputError("--gui: a window shows one run. Give one of the study's runs, from its runs/ folder.")
    return evaluate_study(run, trust_code=trust_code, **options)
