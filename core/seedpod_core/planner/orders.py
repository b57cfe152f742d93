"""Turns a started segment or render job into an order: everything that the job needs to know."""

from typing import Any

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


def _init_from(state: LedgerState, run: Run, output: str) -> dict[str, Any] | None:
    if run.parent:
        return {"run": run_location(output, run.parent.name), "checkpoint": run.inherited_steps, "keep": "everything"}
    assert state.opened
    parameters = run.configuration.parameters
    init_from: dict[str, Any] | None = state.train_blocks.block(parameters).get("initFrom")
    parent = state.opened.parents.get(parameters.get("task", state.train_blocks.tasks[0]))
    if init_from is None or parent is None:
        return init_from
    seed = run.seed
    if run.fresh and seed not in parent.seeds:  # the parent never had this seed, so its own are taken in turn
        seed = parent.seeds[seed % len(parent.seeds)]
    return init_from | {"run": run_location(init_from["run"], parent.name_of(seed))}


def train_spec(state: LedgerState, run: Run, output: str) -> TrainSpec:
    """The whole `train` block of a run. Its `initFrom` names a run, also where the study's names a study."""
    return state.train_blocks.train(
        run.configuration.parameters, seed=run.seed, initFrom=_init_from(state, run, output)
    )


def segment_order(state: LedgerState, segment: Started, name: str, spec: StudySpec, output: str) -> SegmentOrder:
    """The order for a segment of the study `name`. `output` is the study's, as the job will see it."""
    run = state.runs[segment.run]
    configuration = run.configuration
    return SegmentOrder(
        output=run_location(output, run.name),
        train=train_spec(state, run, output),
        until=segment.until,
        labels=RunLabels(
            study=name,
            run=run.name,
            configuration=configuration.name,
            parameters=configuration.parameters,
            redone=len(run.redos),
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
