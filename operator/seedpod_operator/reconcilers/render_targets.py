"""Which runs a Render is to make videos of, and where they are."""

from dataclasses import dataclass

from seedpod_core.errors import InputError
from seedpod_core.planner import Run, fold, run_location
from seedpod_core.spec.pods import PodsSpec
from seedpod_core.spec.render import RenderSpec
from seedpod_core.spec.study import StudySpec
from seedpod_core.store.schemes import url_in_pod
from seedpod_operator.builders import names
from seedpod_operator.kube.api import Api
from seedpod_operator.kube.kinds import STUDY
from seedpod_operator.kube.objects import Object, condition
from seedpod_operator.ledger.config_maps import read_entries
from seedpod_operator.reconcilers.checks import cluster_output
from seedpod_operator.status.models import Condition


class RunsNotReady(Exception):
    """The Study or its runs do not exist yet. A Render may be applied together with its Study, so they still may."""

    def __init__(self, message: str, is_queued: bool = False) -> None:
        super().__init__(message)
        self.is_queued = is_queued
        """Whether the Study goes through a queue, and so may take any time to get there."""


@dataclass(frozen=True)
class RenderTargets:
    """The runs of a Render, and the pod settings that reach them."""

    runs: list[str]
    """As the status lists them: names if they are a Study's, else URLs."""
    urls: list[str]
    pods: PodsSpec


def find_targets(api: Api, namespace: str, spec: RenderSpec, chosen_earlier: list[str]) -> RenderTargets:
    """Raises InputError or RunsNotReady. A Study's runs are chosen once, so later ones do not join."""
    if spec.study is None:
        for url in spec.runs:
            url_in_pod(url)  # refuses a malformed URL
        return RenderTargets(spec.runs, spec.runs, spec.pods or PodsSpec())

    study = api.get(STUDY, namespace, spec.study)
    if study is None:
        raise RunsNotReady(f"This namespace has no Study {spec.study!r}. For a deleted one, give its runs' URLs.")
    study_spec = StudySpec.parse(study["spec"])
    runs = chosen_earlier or _choose_runs(api, study, spec.runs)
    output = cluster_output(study_spec)
    return RenderTargets(runs, [run_location(output, run) for run in runs], spec.pods or study_spec.pods)


def _choose_runs(api: Api, study: Object, requested: list[str]) -> list[str]:
    """The requested runs, or with none requested, all that have trained."""
    state = fold(read_entries(api, study))
    trained = [run.name for run in state.runs.values() if _has_trained(run)]
    missing = [run for run in requested if run not in trained]
    if missing:
        cause = f"The Study has not trained {missing[0]!r}."
    elif not trained:
        cause = "The Study has not trained any run."
    else:
        return requested or trained
    if state.finished:
        raise InputError(f"runs: {cause} Its runs are in its status.")
    has_queue = names.KUEUE_QUEUE in study["spec"].get("pods", {}).get("labels", {})
    raise RunsNotReady(cause, is_queued=has_queue and not condition(study, Condition.FAILED))


def _has_trained(run: Run) -> bool:
    failed_at_once = run.failed and not run.step
    return run.segments_started > 0 and not failed_at_once
