"""Reconciling a Render: one job after another, each for a few runs."""

from seedpod_core.errors import InputError
from seedpod_core.orders import RUNS_PER_RENDER, RenderOrder
from seedpod_core.planner import fold, run_location
from seedpod_core.spec.pods import PodsSpec, RetrySpec
from seedpod_core.spec.render import RenderSpec
from seedpod_core.spec.study import StudySpec
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Reason, Role
from seedpod_operator.builders.pods import in_pod
from seedpod_operator.kube.api import STUDY, Object
from seedpod_operator.ledger.config_maps import read_entries
from seedpod_operator.reconcilers.context import Cluster
from seedpod_operator.reconcilers.study_children import cluster_output
from seedpod_operator.runtime import metrics
from seedpod_operator.status.conditions import Standing, status_of, write_status
from seedpod_operator.status.events import RecentWarnings
from seedpod_operator.status.models import RenderStatus
from seedpod_operator.workloads.child_builder import Blueprint, Wanted
from seedpod_operator.workloads.children import POLL_SECONDS, Children, Snapshot, Waits
from seedpod_operator.workloads.workload import seconds_of

_RETRIES = RetrySpec(failures=1)


class _TooEarly(Exception):
    """A Render may be applied together with its Study, so this is no error until the start deadline."""


def _standing(status: RenderStatus, children: Children, name: str) -> Standing:
    progress = f"{status.rendered} of {len(status.runs)} runs are rendered."
    if status.rendered == len(status.runs):
        return Standing("Succeeded", Reason.SUCCEEDED, progress)
    if status.jobs.given_up:
        return Standing("Failed", Reason.RENDER_FAILED, f"{progress} {status.jobs.error}")
    if (problem := children.problem(name)) and problem.is_fault:
        return Standing("Stalled", problem.reason, f"The render job cannot start: {problem.message}")
    return Standing("Running", Reason.PROGRESSING, f"{progress} {status.jobs.error or ''}".strip())


def _job_name(blueprint: Blueprint, status: RenderStatus) -> str:
    return blueprint.name(f"render-{status.jobs.ended + 1}")


class RenderReconciler:
    """One for each Render. Its status is its only record."""

    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self._cluster = cluster
        self._waits = Waits(RecentWarnings(cluster.api, namespace))

    def reconcile(self, render: Object, snapshot: Snapshot, now: float) -> float | None:
        """One pass. Returns the time of the next, if one is needed even without news."""
        api = self._cluster.api
        status = status_of(render, RenderStatus)
        if status.observed_generation != render["metadata"]["generation"]:
            status = status.model_copy(update={"jobs": status.jobs.forgiven()})
        elif status.phase in ("Succeeded", "Failed"):
            Children(api, self._cluster.blueprint(render, PodsSpec()), snapshot, self._waits, now).remove_others([])
            return None
        try:
            spec = RenderSpec.parse(render.get("spec", {}))
            runs, places, pods = self._subject(render, spec, status)
        except InputError as error:
            write_status(api, render, status, Standing.invalid(Reason.INVALID_SPEC, str(error)), now)
            return None
        except _TooEarly as cause:
            deadline = (
                seconds_of(render["metadata"]["creationTimestamp"]) + (spec.pods or PodsSpec()).start_deadline_seconds
            )
            standing = Standing("Stalled" if now < deadline else "Failed", Reason.NOTHING_TO_RENDER, str(cause))
            write_status(api, render, status, standing, now)
            return now + POLL_SECONDS

        blueprint = self._cluster.blueprint(render, pods)
        children = Children(api, blueprint, snapshot, self._waits, now)
        status = status.model_copy(update={"runs": runs})
        if verdict := children.verdict(_job_name(blueprint, status)):
            metrics.WORKLOADS_ENDED.labels(Role.RENDER, verdict.reason).inc()
            rendered = min(len(runs), status.rendered + RUNS_PER_RENDER * (verdict.reason == Reason.FINISHED))
            status = status.model_copy(update={"rendered": rendered, "jobs": status.jobs.after(verdict, _RETRIES, now)})

        name, batch = _job_name(blueprint, status), places[status.rendered :][:RUNS_PER_RENDER]
        due_at, wanted = status.jobs.due_at(_RETRIES), []
        if batch and not status.jobs.given_up and now >= due_at:
            order = RenderOrder(
                runs=[in_pod(place) for place in batch],
                checkpoint=spec.checkpoint,
                episodes=spec.episodes,
                trust_code=spec.trust_code or spec.study is not None,
            )
            wanted = [Wanted(name, lambda: blueprint.render(name, order, batch), {names.WORKLOAD: name})]
        children.create_missing(wanted)
        write_status(api, render, status, _standing(status, children, name), now)
        children.remove_others(wanted)
        return due_at if due_at > now else now + POLL_SECONDS if children.needs_polling else None

    def _subject(self, render: Object, spec: RenderSpec, status: RenderStatus) -> tuple[list[str], list[str], PodsSpec]:
        """The runs, their URLs, and the pod settings."""
        if spec.study is None:
            for url in spec.runs:
                in_pod(url)
            return spec.runs, spec.runs, spec.pods or PodsSpec()
        study = self._cluster.api.get(STUDY, render["metadata"]["namespace"], spec.study)
        if study is None:
            raise _TooEarly(f"This namespace has no Study {spec.study!r}. For a deleted one, give its runs' URLs.")
        study_spec = StudySpec.parse(study["spec"])
        runs = status.runs or self._started_runs(study, spec.runs)
        return runs, [run_location(cluster_output(study_spec), run) for run in runs], spec.pods or study_spec.pods

    def _started_runs(self, study: Object, chosen: list[str]) -> list[str]:
        state = fold(read_entries(self._cluster.api, study))
        started = [run.name for run in state.runs.values() if run.tries and not (run.failed and not run.step)]
        missing = [run for run in chosen if run not in started]
        if not (missing or (not started and not chosen)):
            return chosen or started
        cause = f"The Study has not trained {missing[0]!r}." if missing else "The Study has not trained any run."
        raise InputError(f"runs: {cause} Its runs are in its status.") if state.finished else _TooEarly(cause)
