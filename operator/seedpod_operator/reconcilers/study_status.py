"""A Study's status at the end of a pass."""

from seedpod_operator.builders import names
from seedpod_operator.builders.names import Role
from seedpod_operator.reconcilers.study_children import render_workload_name
from seedpod_operator.reconcilers.study_pass import LedgerUpdate, StudyPass
from seedpod_operator.status.models import StudyStatus
from seedpod_operator.status.study_phase import StudyObservation
from seedpod_operator.status.summary import RunsSummary, run_status
from seedpod_operator.workloads.diagnosis import Problem


def observe(current: StudyPass, update: LedgerUpdate, summary: RunsSummary | None) -> StudyObservation:
    """Gather what the phase and the status are made from."""
    working_roles = (Role.TRAIN, Role.RENDER)
    return StudyObservation(
        state=current.ledger.state,
        summary=summary,
        suspend=current.spec.suspend,
        has_working_pods=any(current.children.has_live_pods({names.ROLE: role}) for role in working_roles),
        start_problems=_start_problems(current),
        needs_ledger_job=current.output_copy.needs_job,
        ledger_job_failure=current.output_copy.last_failure(),
        ledger_jobs_given_up=current.output_copy.jobs.given_up,
        refused_edit=update.refused_edit,
    )


def study_status(current: StudyPass, seen: StudyObservation) -> StudyStatus:
    """All of the status but its phase, message and conditions, which `write_status` adds."""
    summary = seen.summary
    if summary:
        workloads = _training_workload_names(current)
        progress = summary.progress
        counts = seen.counts
        best = run_status(summary.best) if summary.best else None
        runs = [
            run_status(run, workloads.get(run.name), seen.start_problems.get(run.name), current.spec.suspend)
            for run in summary.listed
        ]
    else:  # a lost ledger may be on its way back from the output, so the last figures stay
        progress = current.previous_status.progress
        counts = current.previous_status.counts
        best = current.previous_status.best
        runs = current.previous_status.runs

    has_tensorboard = summary is not None and current.spec.tensorboard
    return StudyStatus(
        backend=current.builder.backend.name,
        progress=progress,
        counts=counts,
        best=best,
        runs=runs,
        tensorboard=current.builder.tensorboard_service_name if has_tensorboard else None,
        stored_entries=current.output_copy.stored_entries,
        ledger_jobs=current.output_copy.jobs,
        settings=current.retry_settings_digest,
    )


def _training_workload_names(current: StudyPass) -> dict[str, str]:
    """By run."""
    segments = current.ledger.state.segments
    return {run: current.workload_name(segment) for run, segment in segments.items()}


def _start_problems(current: StudyPass) -> dict[str, Problem]:
    """What holds up each child that has not started, by what messages call that child."""
    child_names = _training_workload_names(current)
    for render in current.ledger.state.render_jobs.values():
        child_names[f"Render job {render.number}"] = render_workload_name(current.study, render)
    if current.output_copy.needs_job:
        child_names["The ledger job"] = current.output_copy.job_name
    workload_names = set(child_names.values())
    for name in current.children.names_not_created():
        if name not in workload_names:
            child_names[name] = name

    problems = {subject: current.children.start_problem(name) for subject, name in child_names.items()}
    return {subject: problem for subject, problem in problems.items() if problem}
