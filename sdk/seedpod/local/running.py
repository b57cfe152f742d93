"""`seedpod.run` and `seedpod.validate`."""

import fcntl
import logging
import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from seedpod.local.progress import StudyProgress
from seedpod.local.runner import Runner
from seedpod.reports import Results, report
from seedpod_core.errors import InputError
from seedpod_core.planner import LedgerState, advance, study_size, study_warnings
from seedpod_core.planner.proposals import proposal
from seedpod_core.planner.train_blocks import tasks_of
from seedpod_core.spec.files import StudySource, load_study
from seedpod_core.spec.presets import PRESETS
from seedpod_core.spec.study import StudyResource
from seedpod_core.store import Location
from seedpod_core.store.folder import FolderStore
from seedpod_core.study_output import StudyOutput

OnProgress = Callable[[StudyProgress], None]

_log = logging.getLogger("seedpod")


def _check_task(task: str) -> None:
    """A task of the user's own is left to its jobs, since the code may exist only in a cluster's image."""
    if ":" in task or task in PRESETS or any(preset["task"] == task for preset in PRESETS.values()):
        return
    from seedpod_trainer.tasks import check_task  # brings in Gymnasium, which a preset can do without

    check_task(task)


def _check_grid(state: LedgerState) -> None:
    """Unlike the operator, a command has the time to try each combination."""
    proposals = (proposal(state, index, state.space.point(index)) for index in range(state.space.budget))
    faults = [entry for entry in proposals if entry.error]
    if len(faults) == state.space.budget:
        raise InputError(f"search.parameters: no combination is valid. {faults[0].error}")
    if faults:
        _log.warning("%d combinations will fail, such as %s: %s", len(faults), faults[0].name, faults[0].error)


def _opening(study: StudyResource) -> LedgerState:
    state = LedgerState()
    advance(study.spec.model_copy(update={"suspend": True}), state)
    return state


def _check(study: StudyResource) -> None:
    state = _opening(study)
    for task in tasks_of(study.spec):
        _check_task(task)
    if study.spec.search and study.spec.search.method == "grid":
        _check_grid(state)
    for warning in study_warnings(study.spec):
        _log.warning("%s", warning)


def _checked(study: StudySource) -> StudyResource:
    """The study, checked as far as it can be without training."""
    if not isinstance(study, Mapping | StudyResource):
        return load_study(study, check=_check)
    resource = StudyResource.parse(study) if isinstance(study, Mapping) else study
    _check(resource)
    return resource


def validate(study: StudySource) -> dict[str, Any]:
    """The study as it is understood, with every default filled in. Raises InputError for a wrong one.

    The answer holds the `study`, and how many `configurations` and `runs` it makes.
    """
    resource = _checked(study)
    state = _opening(resource)
    understood = resource.plain()
    searches_task = resource.spec.search and "task" in resource.spec.search.parameters
    # Each task of a search brings its own preset, which filling in any one of them would override.
    understood["spec"]["train"] = resource.spec.train.given() if searches_task else state.train_blocks.block({})
    return {"study": understood, **study_size(state)._asdict()}


@contextmanager
def _alone(output: StudyOutput) -> Iterator[None]:
    """A lock on a folder, which dies with its holder. In a bucket, a second runner is caught at its first entry."""
    if not isinstance(output.files, FolderStore):
        yield
        return
    output.files.create(".lock", b"")
    with Path(output.url, ".lock").open("r+b") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another process is running the study in {output.url}.") from None
        except OSError:
            _log.debug("%s cannot be locked", output.url)
        yield


def sit(
    study: StudySource, out: Location | None, on_progress: OnProgress | None
) -> tuple[Results, signal.Signals | None]:
    """Run the study until it is finished or a signal comes. Returns the results so far, and that signal."""
    resource = _checked(study)
    name, spec = resource.metadata.name, resource.spec
    out = out or spec.output or f"runs/{name}"
    if spec.suspend:
        raise InputError("suspend: a suspended study does not run. Remove the field. Here, Ctrl-C stops a study.")
    if str(out).startswith("pvc:"):
        raise InputError(f"output: only pods can write to {out}. Give --out a folder, or use `seedpod submit`.")
    output = StudyOutput(out)
    with _alone(output):
        stopped_by = Runner(name, spec, output, output.take(name, spec), on_progress).run()
    results = report(output.files)
    if stopped_by is None:
        output.files.write("report.html", results.html().encode())
    return results, stopped_by


def run(study: StudySource, out: Location | None = None, *, on_progress: OnProgress | None = None) -> Results:
    """Run a study on this machine, within its CPU quota. Called again, it goes on where it stopped.

    `out` replaces the study's `output`, and with neither it is `runs/NAME`. Runs that fail are flagged in the results.
    Ctrl-C saves checkpoints and then raises KeyboardInterrupt. SIGTERM does the same with SystemExit.
    """
    results, stopped_by = sit(study, out, on_progress)
    if stopped_by is not None:
        raise KeyboardInterrupt if stopped_by == signal.SIGINT else SystemExit(128 + stopped_by)
    return results
