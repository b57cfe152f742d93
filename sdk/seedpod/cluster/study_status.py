"""A submitted study's progress, once or until it ends: from its status, and from the logs of its running pods."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from seedpod.cluster.connection import Connection, connect
from seedpod.cluster.polling import poll
from seedpod.progress.state import RunState, StudyState, with_live_figures
from seedpod_core.errors import SeedpodError
from seedpod_core.orders import RunProgress
from seedpod_operator.client import (
    STUDY,
    ApiError,
    Condition,
    Object,
    RunCounts,
    condition,
    container_state,
    is_chief,
    names,
    runs_of,
)

_UNSEEN_MESSAGE = "The operator has not seen it yet."
_WARN_UNSEEN_SECONDS = 20
_LOG_TAIL_LINES = 100
_LOG_TIMEOUT_SECONDS = 5
_log = logging.getLogger("seedpod")


def status(name: str, *, namespace: str | None = None, context: str | None = None) -> StudyState:
    """The study now, with the live step and score of each run that is training."""
    connection = connect(namespace, context)
    return _live_state(connection, connection.study(name))


def studies(*, namespace: str | None = None, context: str | None = None) -> list[StudyState]:
    """Every study in the namespace, as of its runs' latest results."""
    return [state_of(study) for study in connect(namespace, context).studies()]


def wait(
    name: str,
    *,
    timeout: float | None = None,
    on_progress: Callable[[StudyState], None] | None = None,
    namespace: str | None = None,
    context: str | None = None,
) -> StudyState:
    """Wait until the study has ended, well or not, calling `on_progress` every second. Ctrl-C leaves it running."""
    connection = connect(namespace, context)
    original = connection.study(name)

    def fetch_state() -> StudyState:
        study = refetch_study(connection, original)
        return _live_state(connection, study) if on_progress else state_of(study)

    warn_at: float | None = time.monotonic() + _WARN_UNSEEN_SECONDS
    states = poll(fetch_state, f"The study {name}", timeout)
    while True:
        state = next(states)
        if on_progress:
            on_progress(state)
        if state.finished:
            return state
        if state.message != _UNSEEN_MESSAGE:
            warn_at = None
        elif warn_at and time.monotonic() > warn_at:
            _log.warning("No operator has picked up the study %s. `seedpod doctor` says why.", name)
            warn_at = None


def refetch_study(connection: Connection, study: Object) -> Object:
    """The study as it is now. Another one of the same name does not count."""
    name = study["metadata"]["name"]
    current = connection.api.get(STUDY, connection.namespace, name)
    if current is None or current["metadata"]["uid"] != study["metadata"]["uid"]:
        raise SeedpodError(f"The study {name} was deleted. What it stored is in {study['spec'].get('output')}.")
    return current


def state_of(study: Object) -> StudyState:
    """A Study's status as a `StudyState`."""
    reported = study.get("status", {})
    # Just after an edit, the status describes the earlier spec, and may still say that it has succeeded.
    is_current = reported.get("observedGeneration") == study["metadata"]["generation"]
    is_complete = has_current_condition(study, Condition.COMPLETE)
    has_failed = has_current_condition(study, Condition.FAILED)
    return StudyState(
        name=study["metadata"]["name"],
        namespace=study["metadata"]["namespace"],
        output=study["spec"].get("output", ""),
        phase=reported.get("phase", "Pending") if is_current else "Pending",
        message=reported.get("message", "") if is_current else _UNSEEN_MESSAGE,
        finished=is_complete or has_failed,
        succeeded=is_complete and not has_failed,
        backend=reported.get("backend"),
        counts=RunCounts.model_validate(reported.get("counts", {}), extra="ignore"),
        best=_run_state(reported["best"]) if reported.get("best") else None,
        runs=[_run_state(run) for run in reported.get("runs", [])],
        tensorboard=reported.get("tensorboard"),
    )


def has_current_condition(resource: Object, kind: Condition) -> bool:
    """Whether the condition is true of the spec as it is now."""
    found = condition(resource, kind)
    return found is not None and found.get("observedGeneration") == resource["metadata"]["generation"]


def parse_progress(line: str) -> RunProgress | None:
    """The trainer's progress report in a line of its log, or None for any other line."""
    if line.startswith("{") and '"progress"' in line:
        with suppress(ValueError):
            return RunProgress.model_validate_json(line, extra="ignore")
    return None


def _run_state(run: Object) -> RunState:
    return RunState.model_validate(run, extra="ignore")  # a newer operator may say more


def _live_state(connection: Connection, study: Object) -> StudyState:
    """The status, brought up to date from the logs of the chief pods that are running."""
    state = state_of(study)
    active = {run.name: run for run in state.runs if run.workload}
    if not active:
        return state
    pods = connection.pods(study, names.Role.TRAIN)
    running = [pod for pod in pods if is_chief(pod) and container_state(pod, "running")]
    chiefs = [pod for pod in running if active.keys() & runs_of(pod)]
    with ThreadPoolExecutor(8) as pool:
        logs = pool.map(lambda pod: _end_of_log(connection, pod), chiefs)
    for pod, log in zip(chiefs, logs, strict=True):
        active |= updated_from_log(active, runs_of(pod), log)
    return state.model_copy(update={"runs": [active.get(run.name, run) for run in state.runs]})


def updated_from_log(states: dict[str, RunState], runs: list[str], log: list[str]) -> dict[str, RunState]:
    """Those of `states` that the log of a pod says more about. The pod trains `runs`, one after another."""
    reports = {report.run or runs[0]: report for report in map(parse_progress, log) if report}
    turn = max((index for index, run in enumerate(runs) if run in reports), default=0)
    updated = {}
    for index, run in enumerate(runs):
        if run not in states:
            continue
        state = states[run]
        if report := reports.get(run):
            state = with_live_figures(state, report).model_copy(update={"steps": report.until})
        if index < turn:
            state = state.model_copy(
                update={"message": "Its result comes when its pod ends.", "steps_per_second": None}
            )
        elif index > turn:
            state = state.model_copy(update={"state": "Waiting", "message": "It waits for its turn in its pod."})
        updated[run] = state
    return updated


def _end_of_log(connection: Connection, pod: Object) -> list[str]:
    name = pod["metadata"]["name"]
    try:
        log = connection.api.log(
            connection.namespace, name, _LOG_TIMEOUT_SECONDS, container=names.CONTAINER, tailLines=_LOG_TAIL_LINES
        )
        return list(log)
    except ApiError:  # the pod has just gone, or its node is unreachable: the figures in the status will do
        return []
