"""A study's status, once or until it ends."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from seedpod.cluster.connection import Connection, connect, is_passing, run_of
from seedpod.progress.state import RunState, StudyState
from seedpod_core.errors import SeedpodError
from seedpod_core.orders import Progress
from seedpod_operator.client import STUDY, ApiError, Condition, Object, RunCounts, condition, container_state, names

POLL_SECONDS = 1.0
_OUTAGE_SECONDS = 600
_UNSEEN_SECONDS = 20
_UNSEEN = "The operator has not seen it yet."
_TAIL: dict[str, Any] = {"container": names.CONTAINER, "tailLines": 100}
_T = TypeVar("_T")
_log = logging.getLogger("seedpod")


def is_current(item: Object) -> bool:
    """Whether the status describes the spec as it is now. Just after an edit, it still says Complete."""
    return item.get("status", {}).get("observedGeneration") == item["metadata"]["generation"]


def holds(item: Object, kind: Condition) -> bool:
    found = condition(item, kind)
    return found is not None and found.get("observedGeneration") == item["metadata"]["generation"]


def progress_in(line: str) -> Progress | None:
    if line.startswith("{") and '"progress"' in line:
        with suppress(ValueError):
            return Progress.model_validate_json(line, extra="ignore")
    return None


def _latest_progress(connection: Connection, pod: Object) -> Progress | None:
    with suppress(ApiError):  # the pod has just gone, or its node is away: the last result will do
        lines = list(connection.api.log(connection.namespace, pod["metadata"]["name"], 5, **_TAIL))
        return next(filter(None, map(progress_in, reversed(lines))), None)
    return None


def _live_progress(connection: Connection, study: Object) -> dict[str, Progress]:
    runs = {run["name"] for run in study.get("status", {}).get("runs", []) if run.get("workload")}
    pods = connection.pods(study, names.Role.TRAIN) if runs else []
    chiefs = [pod for pod in pods if run_of(pod) in runs and names.is_chief(pod) and container_state(pod, "running")]
    with ThreadPoolExecutor(8) as pool:
        reports = pool.map(lambda pod: _latest_progress(connection, pod), chiefs)
    return {run_of(pod): report for pod, report in zip(chiefs, reports, strict=True) if report}


def _run_state(run: Object, live: Progress | None) -> RunState:
    state = RunState.model_validate(run, extra="ignore")  # a newer operator may say more
    if live is None:
        return state
    score = state.score if live.score is None else live.score
    figures = {"step": live.step, "steps": live.until, "score": score, "steps_per_second": live.steps_per_second}
    return state.model_copy(update=figures)


def state_of(study: Object, live: dict[str, Progress] | None = None) -> StudyState:
    seen, live = study.get("status", {}), live or {}
    return StudyState(
        name=study["metadata"]["name"],
        namespace=study["metadata"]["namespace"],
        output=study["spec"].get("output", ""),
        phase=seen.get("phase", "Pending") if is_current(study) else "Pending",
        message=seen.get("message", "") if is_current(study) else _UNSEEN,
        finished=holds(study, Condition.COMPLETE) or holds(study, Condition.FAILED),
        succeeded=holds(study, Condition.COMPLETE) and not holds(study, Condition.FAILED),
        backend=seen.get("backend"),
        counts=RunCounts.model_validate(seen.get("counts", {}), extra="ignore"),
        best=_run_state(seen["best"], None) if seen.get("best") else None,
        runs=[_run_state(run, live.get(run["name"])) for run in seen.get("runs", [])],
        tensorboard=seen.get("tensorboard"),
    )


def status(name: str, *, namespace: str | None = None, context: str | None = None) -> StudyState:
    """The study now, with the live step and score of each run that is training."""
    connection = connect(namespace, context)
    study = connection.study(name)
    return state_of(study, _live_progress(connection, study))


def studies(*, namespace: str | None = None, context: str | None = None) -> list[StudyState]:
    """Every study in the namespace, as of its runs' latest results."""
    return [state_of(study) for study in connect(namespace, context).studies()]


def polled(look: Callable[[], _T], what: str, timeout: float | None) -> Iterator[_T]:
    """What `look` sees, again and again, through restarts of the API server and gaps in the network."""
    began = time.monotonic()
    away_since = None
    while True:
        try:
            seen = look()
        except ApiError as error:
            # A server that has just restarted refuses everybody until it has read its roles.
            if not is_passing(error) and not (away_since and error.status == 403):
                raise
            if away_since is None:
                _log.warning("%s. Still waiting.", str(error).rstrip("."))
                away_since = time.monotonic()
            elif time.monotonic() > away_since + _OUTAGE_SECONDS:
                raise
        else:
            away_since = None
            yield seen
        if timeout is not None and time.monotonic() > began + timeout:
            raise SeedpodError(f"{what} has not ended after {timeout:g} s. It goes on in the cluster.")
        time.sleep(POLL_SECONDS)


def same_study(connection: Connection, study: Object) -> Object:
    """The study as it is now. Another one of the same name does not count."""
    name = study["metadata"]["name"]
    now = connection.api.get(STUDY, connection.namespace, name)
    if now is None or now["metadata"]["uid"] != study["metadata"]["uid"]:
        raise SeedpodError(f"The study {name} was deleted. What it stored is in {study['spec'].get('output')}.")
    return now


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
    first = connection.study(name)

    def look() -> StudyState:
        study = same_study(connection, first)
        return state_of(study, _live_progress(connection, study) if on_progress else None)

    warn_at: float | None = time.monotonic() + _UNSEEN_SECONDS
    states = polled(look, f"The study {name}", timeout)
    while True:
        state = next(states)
        if on_progress:
            on_progress(state)
        if state.finished:
            return state
        if state.message != _UNSEEN:
            warn_at = None
        elif warn_at and time.monotonic() > warn_at:
            _log.warning("No operator has picked up the study %s. `seedpod doctor` says why.", name)
            warn_at = None
