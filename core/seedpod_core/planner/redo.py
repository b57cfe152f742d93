"""Training a spoiled run again from its start, on the same seed. The ledger keeps what it had reached."""

from seedpod_core.errors import InputError
from seedpod_core.planner.configurations import Run
from seedpod_core.planner.entries import Redone
from seedpod_core.planner.state import LedgerState
from seedpod_core.spec.study import StudySpec
from seedpod_core.spec.suggestions import closest


def unknown_run_error(name: str, known: list[str]) -> InputError:
    guess = closest(name, known)
    advice = f"Did you mean {guess}?" if guess else f"Its runs are: {', '.join(known[:20]) or 'none yet'}."
    return InputError(f"redo: the study has no run {name!r}. {advice}")


def check_redo(state: LedgerState, spec: StudySpec) -> None:
    """Raise an InputError if `spec` newly asks for a run that cannot be trained again."""
    for name, reason in spec.redo.items():
        if (name, reason) in state.redo_requests:
            continue
        run = state.runs.get(name)
        if run is None:
            raise unknown_run_error(name, list(state.runs))
        if run.configuration.error:
            raise InputError(f"redo: the settings of {name} cannot train. {run.configuration.error}")
        if not run.segments_started:
            raise InputError(f"redo: {name} has not started yet.")
        if run.stopped_by_search and spec.search and spec.search.population:
            raise InputError(f"redo: a copy has taken the place of {name} in the population, so it cannot return.")


def _is_in_use(state: LedgerState, run: Run) -> bool:
    return run.segment is not None or any(run.name in job.runs for job in state.render_jobs.values())


def redo_runs(state: LedgerState) -> list[Redone]:
    """The entries for the runs that were asked for. Each waits until no job uses its files."""
    entries = []
    for name, reason in state.pending_redos.items():
        run = state.runs[name]
        if not _is_in_use(state, run):
            step, score = run.results[max(run.results)] if run.results else (run.step, None)
            entries.append(Redone(run=name, reason=reason, step=step, score=score, error=run.error))
    return entries
