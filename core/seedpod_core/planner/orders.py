"""Turns a started segment or render job into an order: everything that the job needs to know."""

from seedpod_core.orders import RenderOrder, RunLabels, SegmentOrder
from seedpod_core.planner.configurations import Run
from seedpod_core.planner.entries import RenderStarted, Started
from seedpod_core.planner.state import LedgerState
from seedpod_core.spec.render import StudyRenderSpec
from seedpod_core.spec.study import StudySpec
from seedpod_core.spec.train import TrainSpec


def run_location(output: str, run: str) -> str:
    """The folder or URL of a run within its study's output."""
    return f"{output.rstrip('/')}/runs/{run}"


def _train_spec(state: LedgerState, run: Run, output: str) -> TrainSpec:
    """The whole `train` block of a run."""
    if run.parent is None:
        return state.train_blocks.train(run.configuration.parameters, seed=run.seed)
    init_from = {"run": run_location(output, run.parent.name), "checkpoint": run.inherited_steps, "keep": "everything"}
    return state.train_blocks.train(run.configuration.parameters, seed=run.seed, initFrom=init_from)


def segment_order(state: LedgerState, segment: Started, name: str, spec: StudySpec, output: str) -> SegmentOrder:
    """The order for a segment of the study `name`. `output` is the study's, as the job will see it."""
    run = state.runs[segment.run]
    configuration = run.configuration
    return SegmentOrder(
        output=run_location(output, run.name),
        train=_train_spec(state, run, output),
        until=segment.until,
        labels=RunLabels(
            study=name, run=run.name, configuration=configuration.name, parameters=configuration.parameters
        ),
        code=state.spec.code,
        sharing=spec.pods.sharing,
    )


def render_order(state: LedgerState, job: RenderStarted, output: str) -> RenderOrder:
    """The order for a batch of videos. `output` is the study's, as the job will see it."""
    render = state.spec.render or StudyRenderSpec()
    return RenderOrder(
        runs=[run_location(output, run) for run in job.runs],
        checkpoint=render.checkpoint if job.step is None else job.step,
        episodes=render.episodes,
    )
