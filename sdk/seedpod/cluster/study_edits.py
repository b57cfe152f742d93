"""Applying a study's file to the Study that the cluster already has."""

from contextlib import suppress
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.planner import check_edit, describe_growth, initial_state
from seedpod_core.planner.redo import unknown_run_error
from seedpod_core.planner.space import searched_settings
from seedpod_core.spec.settings import setting_at, with_settings
from seedpod_core.spec.study import StudySpec
from seedpod_operator.client import Condition, Object, condition


def _was_refused(study: Object) -> bool:
    return condition(study, Condition.ACCEPTED, "False") is not None


def edited_spec(existing: Object, spec: StudySpec) -> Object:
    """What other commands have set, and the file does not mention, stays: the code, a suspension, redone runs."""
    old = existing["spec"]
    edited = {key: old[key] for key in ("code", "suspend") if key in old} | spec.given()
    if "redo" in old and not _was_refused(existing):
        edited["redo"] = old["redo"] | spec.redo
    edited["train"] = _with_values_now_searched(edited["train"], old.get("train", {}), searched_settings(spec.search))
    return edited


def _with_values_now_searched(train: dict[str, Any], old_train: dict[str, Any], searched: list[str]) -> dict[str, Any]:
    """A setting that has moved into the search keeps its old value here too.

    The API server cannot see into a search's parameters, and would take the missing value for a change.
    """
    for key in searched:
        with suppress(KeyError, InputError):
            old_value = setting_at(old_train, key)
            try:
                setting_at(train, key)
            except KeyError:
                train = with_settings(train, {key: old_value})
    return train


def check_changes(existing: Object, body: Object) -> tuple[bool, list[str]]:
    """Whether anything changes, and lines for the terminal about it.

    A change that would mix results is refused here, so a running study never sees it.
    """
    new = StudySpec.parse(body["spec"])
    if _was_refused(existing):
        # The operator refused its present spec and may be running an earlier one, so only the operator can judge.
        return body["spec"] != existing["spec"], []
    try:
        old = StudySpec.parse(existing["spec"])
        ledger = initial_state(old)
    except InputError:
        return True, []  # it never ran, so any correction is welcome
    try:
        if new.output != old.output:
            raise InputError(f"Its output is {old.output}, and cannot be changed.")
        check_edit(ledger, new)
    except InputError as error:
        name = body["metadata"]["name"]
        raise InputError(f"The study {name} exists. {error} --name and --out start one from the same file.") from None
    redone = [name for name, reason in new.redo.items() if old.redo.get(name) != reason]
    _require_runs(existing, redone)
    notes = describe_growth(ledger, new)
    notes += [f"{name} trains again from its start. The report will say so." for name in redone]
    # Writing out a default changes `given` alone, and matters because it overrides the preset.
    spec_changed = new != old or new.train.given() != old.train.given()
    return spec_changed or body["metadata"] != existing["metadata"], notes


def _require_runs(study: Object, names: list[str]) -> None:
    """The status of a large study lists only some of its runs, and then the operator judges the names."""
    status = study.get("status", {})
    listed = [run["name"] for run in status.get("runs", [])]
    for name in names:
        if name not in listed and len(listed) == status.get("counts", {}).get("total"):
            raise unknown_run_error(name, listed)
