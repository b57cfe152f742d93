"""Reconciling a Study. Start at `StudyReconciler.reconcile`."""

from seedpod_core.errors import InputError
from seedpod_core.planner import Entry, LedgerState, Retried, advance, check_pod_memory, check_study
from seedpod_core.planner.checks import check_pods
from seedpod_core.spec.study import StudySpec
from seedpod_operator.builders.owner import Owner
from seedpod_operator.kube.events import WarningCache
from seedpod_operator.kube.objects import Object
from seedpod_operator.ledger.config_maps import ConfigMapLedger, DamagedLedgerError
from seedpod_operator.ledger.output_copy import OutputCopy
from seedpod_operator.reconcilers.checks import check_size, cluster_output, output_conflict
from seedpod_operator.reconcilers.context import ReconcilerContext
from seedpod_operator.reconcilers.results import collect_results
from seedpod_operator.reconcilers.study_children import desired_children
from seedpod_operator.reconcilers.study_pass import LedgerUpdate, StudyPass
from seedpod_operator.reconcilers.study_status import observe, study_status
from seedpod_operator.status.conditions import PhaseReport, read_status, spec_was_edited, write_status
from seedpod_operator.status.events import report_results
from seedpod_operator.status.models import Phase, RunCounts, StudyStatus
from seedpod_operator.status.study_phase import study_phase
from seedpod_operator.status.summary import SummaryCache
from seedpod_operator.workloads.child_builder import DesiredChild
from seedpod_operator.workloads.children import CachedChildren, Children, StartHistory
from seedpod_operator.workloads.diagnosis import Problem
from seedpod_operator.workloads.reasons import Reason

_FIELDS_NOT_IN_LEDGER = ("output", "parallelism", "pods", "tensorboard", "suspend")
_RECHECK_SECONDS = 30


class _InvalidStudy(Exception):
    """Nothing can be done for the Study as it is. `recheck_at` is for a cause that may pass without an edit."""

    def __init__(self, reason: Reason, message: str, recheck_at: float | None = None) -> None:
        super().__init__(message)
        self.report = PhaseReport.invalid(reason, message)
        self.recheck_at = recheck_at


class StudyReconciler:
    """One for each Study. All that it holds is a cache of what the cluster has."""

    def __init__(self, context: ReconcilerContext, namespace: str) -> None:
        # What the last pass wrote, for the metrics.
        self.phase: Phase = "Pending"
        self.counts = RunCounts()
        self._context = context
        self._ledger = ConfigMapLedger(context.api)
        self._start_history = StartHistory(WarningCache(context.api, namespace))
        self._summaries = SummaryCache()
        self._spec: StudySpec | None = None
        self._spec_generation = 0

    def reconcile(self, study: Object, cached: CachedChildren, now: float) -> float | None:
        """One pass. Returns the time of the next, if one is needed even though nothing changes.

        The process may die between any two steps, so their order matters: a workload is in the ledger before it is
        created, and its outcome is stored before it is removed.
        """
        status = read_status(study, StudyStatus)
        try:
            self._refresh_ledger(study, status, now)
            current = self._begin_pass(study, status, cached, now)
        except _InvalidStudy as invalid:
            self._write(study, status, status, invalid.report, now)
            return invalid.recheck_at

        update = self._update_ledger(current)
        desired = self._desired_children(current, update)
        current.children.create_missing(desired)
        report_results(self._context.api, study, update.results, now)
        self._update_status(current, update)
        current.children.remove_undesired(desired)
        return self._next_pass_at(current, desired)

    def _refresh_ledger(self, study: Object, status: StudyStatus, now: float) -> None:
        try:
            self._ledger.refresh(Owner(study), at_least=status.stored_entries)
        except DamagedLedgerError as error:
            raise _InvalidStudy(Reason.LEDGER_DAMAGED, str(error), recheck_at=now + _RECHECK_SECONDS) from None

    def _begin_pass(self, study: Object, status: StudyStatus, cached: CachedChildren, now: float) -> StudyPass:
        """Check the spec, and sort the children."""
        try:
            spec = self._parse_spec(study)
            output = cluster_output(spec)
        except InputError as error:
            raise _InvalidStudy(Reason.INVALID_SPEC, str(error)) from None
        if self._ledger.is_empty:
            conflict = output_conflict(study, self._context.all_studies())
            if conflict:
                raise _InvalidStudy(Reason.OUTPUT_REFUSED, conflict, recheck_at=now + _RECHECK_SECONDS)

        api = self._context.api
        builder = self._context.child_builder(study, spec.pods, began_with=status.backend)
        children = Children(api, builder, cached, self._start_history, now)
        ledger_jobs = status.ledger_jobs
        if spec_was_edited(study, status):
            ledger_jobs = ledger_jobs.with_failures_reset()
        return StudyPass(
            study=builder.owner,
            spec=spec,
            output=output,
            previous_status=status,
            ledger=self._ledger,
            output_copy=OutputCopy(api, builder, children, self._ledger, spec, ledger_jobs, status.stored_entries),
            builder=builder,
            children=children,
            now=now,
        )

    def _parse_spec(self, study: Object) -> StudySpec:
        """Checking a large search is slow, so it is done once for each generation."""
        generation = study["metadata"]["generation"]
        if self._spec is None or self._spec_generation != generation:
            spec = StudySpec.parse(study.get("spec", {}))
            if self._ledger.is_empty:  # later, the planner judges it as an edit
                check_study(spec)
                check_size(spec)
                check_pod_memory(spec)
            self._spec = spec
            self._spec_generation = generation
        return self._spec

    def _update_ledger(self, current: StudyPass) -> LedgerUpdate:
        """Record the workloads that have ended, let the planner answer, and store both."""
        recovered = current.output_copy.record_ended_job(current.now)
        if self._ledger.is_empty and recovered is None:
            return LedgerUpdate(output_is_claimed=False)

        state = self._ledger.state
        results = collect_results(current)
        entries = state.record([*(recovered or []), *results])
        if _should_retry_failures(current, was_resubmitted=bool(recovered)):
            entries += state.record([Retried()])
        planned, refused_edit = _plan(current.spec, state, current.now)
        self._ledger.append(current.study, entries + planned)
        return LedgerUpdate(output_is_claimed=True, results=results, refused_edit=refused_edit)

    def _desired_children(self, current: StudyPass, update: LedgerUpdate) -> list[DesiredChild]:
        ledger_jobs = current.output_copy.desired_children(current.output, current.now)
        if not update.output_is_claimed:
            return ledger_jobs
        state = self._ledger.state
        return (
            desired_children(current.builder, state, current.spec, current.output, current.workload_name) + ledger_jobs
        )

    def _update_status(self, current: StudyPass, update: LedgerUpdate) -> None:
        seen = observe(current, update, self._summaries.get(self._ledger.state))
        status = study_status(current, seen)
        self._write(current.study.resource, current.previous_status, status, study_phase(seen), current.now)

    def _write(
        self, study: Object, previous: StudyStatus, status: StudyStatus, report: PhaseReport, now: float
    ) -> None:
        write_status(self._context.api, study, previous, status, report, now)
        self.phase = report.phase
        self.counts = status.counts

    def _next_pass_at(self, current: StudyPass, desired: list[DesiredChild]) -> float | None:
        """The earliest of a run's retry, the next ledger job, and the next look at children that are not steady."""
        times = [
            self._ledger.state.wake_at(current.now),
            current.output_copy.next_job_at(),
            current.children.next_poll_at(desired),
        ]
        return min((time for time in times if time is not None and time > current.now), default=None)


def _should_retry_failures(current: StudyPass, was_resubmitted: bool) -> bool:
    """Failed runs and renders get new attempts when the study is created again, or `pods` or `retries` are edited."""
    earlier_digest = current.previous_status.settings
    settings_changed = bool(earlier_digest) and earlier_digest != current.retry_settings_digest
    if not (was_resubmitted or settings_changed):
        return False
    state = current.ledger.state
    return bool(state.render_errors) or any(run.failed for run in state.runs.values())


def _plan(spec: StudySpec, state: LedgerState, now: float) -> tuple[list[Entry], Problem | None]:
    """The planner's new entries, and why it refused the spec, if it did. Then the study goes on as it was."""
    try:
        return advance(spec, state, now, spec.pods.runs_per_pod), None
    except InputError as error:
        refusal = Problem(Reason.INVALID_SPEC, str(error))
    if not state.opened:
        return [], refusal
    always_editable = {field: getattr(spec, field) for field in _FIELDS_NOT_IN_LEDGER}
    last_accepted = state.spec.model_copy(update=always_editable)
    try:
        check_pods(last_accepted)
    except InputError:  # the pods themselves are what is refused, so nothing new can start
        return [], refusal
    return advance(last_accepted, state, now, spec.pods.runs_per_pod), refusal
