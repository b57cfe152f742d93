"""Reconciling a Render: one job after another, each for a few runs. Start at `RenderReconciler.reconcile`."""

from dataclasses import dataclass

from seedpod_core.errors import InputError
from seedpod_core.orders import Outcome, RenderOrder
from seedpod_core.spec.pods import PodsSpec, RetrySpec
from seedpod_core.spec.render import RenderSpec
from seedpod_core.store.schemes import url_in_pod
from seedpod_core.video_failures import describe_failed_videos
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Role
from seedpod_operator.kube.events import WarningCache
from seedpod_operator.kube.objects import Object, parse_timestamp
from seedpod_operator.reconcilers.context import ReconcilerContext
from seedpod_operator.reconcilers.render_batches import after_batch, next_batch, with_retries_reset
from seedpod_operator.reconcilers.render_targets import RenderTargets, RunsNotReady, find_targets
from seedpod_operator.status.conditions import PhaseReport, read_status, spec_was_edited, write_status
from seedpod_operator.status.models import RenderStatus
from seedpod_operator.workloads import metrics
from seedpod_operator.workloads.child_builder import ChildBuilder, DesiredChild
from seedpod_operator.workloads.children import POLL_SECONDS, CachedChildren, Children, StartHistory
from seedpod_operator.workloads.reasons import Reason
from seedpod_operator.workloads.termination import Termination

_RETRIES = RetrySpec(failures=1)


@dataclass(frozen=True)
class RenderPass:
    """A Render whose runs are known, and all that was read about it at the start of the pass."""

    spec: RenderSpec
    targets: RenderTargets
    builder: ChildBuilder
    children: Children
    now: float

    def job_name(self, status: RenderStatus) -> str:
        """The name of the job that runs, or that will run next."""
        return self.builder.owner.child_name(f"render-{status.jobs.ended + 1}")


class _CannotRender(Exception):
    """No job can start. `recheck_at` is for a cause that may pass without an edit."""

    def __init__(self, report: PhaseReport, recheck_at: float | None = None) -> None:
        super().__init__(report.message)
        self.report = report
        self.recheck_at = recheck_at


class RenderReconciler:
    """One for each Render. A Render has no ledger: its status is its only record."""

    def __init__(self, context: ReconcilerContext, namespace: str) -> None:
        self._context = context
        self._namespace = namespace
        self._start_history = StartHistory(WarningCache(context.api, namespace))

    def reconcile(self, render: Object, cached: CachedChildren, now: float) -> float | None:
        """One pass. Returns the time of the next, if one is needed even though nothing changes."""
        api = self._context.api
        previous = read_status(render, RenderStatus)
        if spec_was_edited(render, previous):
            previous = with_retries_reset(previous)
        elif previous.phase in ("Succeeded", "Failed"):
            self._remove_all_children(render, cached, now)
            return None
        try:
            current = self._begin_pass(render, previous, cached, now)
        except _CannotRender as obstacle:
            write_status(api, render, previous, previous, obstacle.report, now)
            return obstacle.recheck_at

        status = _record_ended_job(current, previous)
        desired = _desired_children(current, status)
        current.children.create_missing(desired)
        write_status(api, render, previous, status, _render_phase(current, status), now)
        current.children.remove_undesired(desired)
        return _next_pass_at(current, status, desired)

    def _begin_pass(self, render: Object, previous: RenderStatus, cached: CachedChildren, now: float) -> RenderPass:
        """Check the spec, find the runs, and sort the children."""
        api = self._context.api
        try:
            spec = RenderSpec.parse(render.get("spec", {}))
            targets = find_targets(api, self._namespace, spec, previous.runs)
        except InputError as error:
            raise _CannotRender(PhaseReport.invalid(Reason.INVALID_SPEC, str(error))) from None
        except RunsNotReady as cause:
            waited = now - parse_timestamp(render["metadata"]["creationTimestamp"])
            may_wait = cause.is_queued or waited < (spec.pods or PodsSpec()).start_deadline_seconds
            report = PhaseReport("Stalled" if may_wait else "Failed", Reason.NOTHING_TO_RENDER, str(cause))
            raise _CannotRender(report, recheck_at=now + POLL_SECONDS) from None
        builder = self._context.child_builder(render, targets.pods)
        children = Children(api, builder, cached, self._start_history, now)
        return RenderPass(spec, targets, builder, children, now)

    def _remove_all_children(self, render: Object, cached: CachedChildren, now: float) -> None:
        builder = self._context.child_builder(render, PodsSpec())
        Children(self._context.api, builder, cached, self._start_history, now).remove_undesired([])


def _record_ended_job(current: RenderPass, previous: RenderStatus) -> RenderStatus:
    """The status, with the current job counted if that has ended."""
    status = RenderStatus(
        runs=current.targets.runs, rendered=previous.rendered, failed=previous.failed, jobs=previous.jobs
    )
    termination = current.children.termination(current.job_name(previous))
    if termination is None:
        return status
    metrics.WORKLOADS_ENDED.labels(Role.RENDER, termination.reason).inc()
    video_failures = termination.outcome.video_failures
    if termination.succeeded or video_failures:
        status = after_batch(status, video_failures)
        # The job has tried all of its runs. Those that failed count their own retries.
        termination = Termination(Reason.FINISHED, Outcome(status="complete"))
    return status.model_copy(update={"jobs": status.jobs.after(termination, _RETRIES, current.now)})


def _desired_children(current: RenderPass, status: RenderStatus) -> list[DesiredChild]:
    """The job for the next few runs, if one is due."""
    url_of_run = dict(zip(current.targets.runs, current.targets.urls, strict=True))
    urls = [url_of_run[run] for run in next_batch(status)]
    if not urls or status.jobs.given_up or current.now < status.jobs.next_due_at(_RETRIES):
        return []
    spec = current.spec
    order = RenderOrder(
        runs=[url_in_pod(url) for url in urls],
        checkpoint=spec.checkpoint,
        episodes=spec.episodes,
        seed=spec.seed,
        settings=spec.settings,
        trust_code=spec.trust_code or spec.study is not None,  # a Study has run its code in this namespace already
    )
    name = current.job_name(status)
    return [
        DesiredChild(
            name, lambda: current.builder.render_workload(name, order, urls), after_pods={names.WORKLOAD: name}
        )
    ]


def _render_phase(current: RenderPass, status: RenderStatus) -> PhaseReport:
    progress = f"{status.rendered} of {len(status.runs)} runs are rendered."
    if status.failed:
        progress += " " + describe_failed_videos({video.run: video.error or "" for video in status.failed})
    if not next_batch(status):
        if status.failed:
            return PhaseReport("Failed", Reason.RENDER_FAILED, progress)
        return PhaseReport("Succeeded", Reason.SUCCEEDED, progress)
    if status.jobs.given_up:
        return PhaseReport("Failed", Reason.RENDER_FAILED, f"{progress} {status.jobs.error}")
    problem = current.children.start_problem(current.job_name(status))
    if problem and problem.reason == Reason.QUEUED:
        return PhaseReport("Pending", problem.reason, f"{progress} {problem.message}")
    if problem and problem.is_fault:
        return PhaseReport("Stalled", problem.reason, f"The render job cannot start: {problem.message}")
    return PhaseReport("Running", Reason.PROGRESSING, f"{progress} {status.jobs.error or ''}".strip())


def _next_pass_at(current: RenderPass, status: RenderStatus, desired: list[DesiredChild]) -> float | None:
    retry_at = status.jobs.next_due_at(_RETRIES)
    return retry_at if retry_at > current.now else current.children.next_poll_at(desired)
