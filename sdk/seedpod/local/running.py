"""`seedpod.run`: a study on this machine, from its file to its report."""

import fcntl
import logging
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from seedpod.local.callback import StudyProgress, callback_argument
from seedpod.local.runner import LocalRunner
from seedpod.local.validation import load_checked_study
from seedpod.progress.state import StudyState
from seedpod.reports import Results, report
from seedpod_core.errors import InputError
from seedpod_core.fine_tuning import claim_output, describe_study_parent
from seedpod_core.planner import check_memory_here, check_new_study, describe_growth, fold, initial_state
from seedpod_core.planner.redo import check_redo
from seedpod_core.spec.files import StudySource
from seedpod_core.spec.overrides import run_names, with_redo
from seedpod_core.store import Location
from seedpod_core.store.folder import FolderStore
from seedpod_core.store.schemes import SCHEMES
from seedpod_core.study_output import StudyOutput

_log = logging.getLogger("seedpod")


def run(
    study: StudySource,
    out: Location | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    redo: Sequence[str] = (),
    on_progress: Callable[[StudyProgress], None] | None = None,
) -> Results:
    """Run a study on this machine, within its CPU quota. Called again, it goes on where it stopped.

    `out` replaces the study's `output`, and with neither it is `runs/NAME`. Runs that fail are flagged in the results.
    `settings` change the study, by dotted keys of its `spec` or its `train` block. `redo` names runs to train again.
    Ctrl-C saves checkpoints and then raises KeyboardInterrupt. SIGTERM does the same with SystemExit.
    """
    on_state = None if on_progress is None else lambda state: on_progress(callback_argument(state))
    return run_to_end(study, out, on_state, settings, redo)


def run_to_end(
    study: StudySource,
    out: Location | None,
    on_state: Callable[[StudyState], None] | None,
    settings: Mapping[str, Any] | None = None,
    redo: Sequence[str] = (),
) -> Results:
    """`run`, with a callback such as the displays in `seedpod.progress` give."""
    results, stopped_by = run_until_stopped(study, out, on_state, settings, redo)
    if stopped_by == signal.SIGINT:
        raise KeyboardInterrupt
    if stopped_by is not None:
        raise SystemExit(128 + stopped_by)
    return results


def run_until_stopped(
    study: StudySource,
    out: Location | None,
    on_state: Callable[[StudyState], None] | None,
    settings: Mapping[str, Any] | None = None,
    redo: Sequence[str] = (),
) -> tuple[Results, signal.Signals | None]:
    """Run the study until it is finished or a signal comes. Returns the results so far, and that signal."""
    resource = load_checked_study(study, settings)
    name = resource.metadata.name
    spec = resource.spec
    out = out or spec.output or f"runs/{name}"
    if spec.suspend:
        raise InputError("suspend: a suspended study does not run. Remove the field. Here, Ctrl-C stops a study.")
    if _is_inside_cluster(out):
        raise InputError(f"output: only pods can write to {out}. Give --out a folder, or use `seedpod submit`.")
    output = StudyOutput(out)
    news = []
    if not output.exists():
        if redo:
            raise InputError(f"redo: {output.url} holds no study yet. Give the output that the run is in.")
        news = describe_study_parent(spec)
        check_new_study(spec)  # the planner would refuse it too, but only once the output is claimed
        for warning in check_memory_here(spec):
            _log.warning("%s", warning)
    with _exclusive_lock(output):
        ledger = claim_output(output, name, spec)
        state = fold(ledger) if ledger else initial_state(spec)
        # The same command goes on after a Ctrl-C, and so must not start its redo over.
        spec = with_redo(resource, [run for run in run_names(redo) if run not in state.unfinished_redos]).spec
        check_redo(state, spec)
        news += describe_growth(state, spec)
        ledger += output.reset_deleted_runs(ledger)
        stopped_by = LocalRunner(name, spec, output, ledger, on_state, news).run()
    results = report(output.files)
    if stopped_by is None:
        output.files.write("report.html", results.html().encode())
    return results, stopped_by


def _is_inside_cluster(location: Location) -> bool:
    # The slashes are not compared, since pathlib makes one of two.
    return any(scheme.namespaced and str(location).startswith(f"{scheme.name}:") for scheme in SCHEMES)


@contextmanager
def _exclusive_lock(output: StudyOutput) -> Iterator[None]:
    """Keep a second runner out of a folder. The system releases the lock if this process dies.

    A bucket has no lock. There a second runner is caught when it appends its first entry to the ledger.
    """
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
