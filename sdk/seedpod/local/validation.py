"""`seedpod.validate`: every check of a study that needs no training."""

import logging
from collections.abc import Mapping
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.planner import (
    LedgerState,
    check_memory_here,
    check_new_study,
    check_pod_memory,
    initial_state,
    study_size,
    study_warnings,
)
from seedpod_core.planner.proposals import proposal
from seedpod_core.planner.train_blocks import tasks_of
from seedpod_core.spec.files import StudySource, load_changed_study
from seedpod_core.spec.presets import PRESETS
from seedpod_core.spec.study import StudyResource, StudySpec
from seedpod_core.store.schemes import is_remote

_log = logging.getLogger("seedpod")


def validate(study: StudySource, *, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The study as it is understood, with every default filled in. Raises InputError for a wrong one.

    The answer holds the `study`, and how many `configurations` and `runs` it makes. `settings` are those of `run`.
    """
    resource = load_changed_study(study, settings, _check_new_study)
    ledger = initial_state(resource.spec)
    filled_in = resource.plain()
    search = resource.spec.search
    init_from = resource.spec.train.init_from
    if (search and search.parameters.keys() & {"task", "algorithm"}) or (init_from and init_from.inherit):
        # Each task, algorithm or parent brings its own settings, which filling in the defaults would override.
        filled_in["spec"]["train"] = resource.spec.train.given()
    else:
        filled_in["spec"]["train"] = ledger.train_blocks.block({})
    return {"study": filled_in, **study_size(ledger)._asdict()}


def load_checked_study(study: StudySource, settings: Mapping[str, Any] | None = None) -> StudyResource:
    """The study in a file, a mapping or a resource, checked as far as it can be without training."""
    return load_changed_study(study, settings, _check_study)


def _check_new_study(study: StudyResource) -> None:
    check_new_study(study.spec)
    _check_study(study)
    for warning in _check_memory_where_it_runs(study.spec):
        _log.warning("%s", warning)


def _check_memory_where_it_runs(spec: StudySpec) -> list[str]:
    is_for_cluster = is_remote(spec.output) if spec.output else "memory" in spec.pods.model_fields_set
    return check_pod_memory(spec) if is_for_cluster else check_memory_here(spec)


def _check_study(study: StudyResource) -> None:
    ledger = initial_state(study.spec)
    for task in tasks_of(study.spec):
        _check_task(task)
    if study.spec.search and study.spec.search.method == "grid":
        _check_grid(ledger)
    for warning in study_warnings(study.spec):
        _log.warning("%s", warning)


def _check_task(task: str) -> None:
    """A task of the user's own is left to its jobs, since the code may exist only in a cluster's image."""
    is_user_code = ":" in task
    is_preset = task in PRESETS or any(preset["task"] == task for preset in PRESETS.values())
    if is_user_code or is_preset:
        return
    from seedpod_trainer.tasks.catalog import check_task  # brings in Gymnasium, which a preset can do without

    check_task(task)


def _check_grid(ledger: LedgerState) -> None:
    """Unlike the operator, a command has the time to try each combination."""
    space = ledger.space
    proposals = (proposal(ledger, index, space.point(index)) for index in range(space.budget))
    invalid = [entry for entry in proposals if entry.error]
    if not invalid:
        return
    first = invalid[0]
    if len(invalid) == space.budget:
        raise InputError(f"search.parameters: no combination is valid. {first.error}")
    _log.warning("%d combinations will fail, such as %s: %s", len(invalid), first.name, first.error)
