"""The children that a study's ledger calls for."""

from collections.abc import Callable
from functools import partial

from seedpod_core.planner import LedgerState, RenderStarted, Started, render_order, segment_order
from seedpod_core.spec.study import StudySpec
from seedpod_core.store.schemes import url_in_pod
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Role
from seedpod_operator.builders.owner import Owner
from seedpod_operator.kube.objects import Object
from seedpod_operator.workloads.child_builder import ChildBuilder, DesiredChild


def purpose_of(segment: Started) -> str:
    """What the name of a segment's workload is made from."""
    return f"{segment.run}-{segment.number}"


def render_workload_name(study: Owner, render: RenderStarted) -> str:
    return study.child_name(f"render-{render.number}")


def desired_children(
    builder: ChildBuilder, state: LedgerState, spec: StudySpec, output: str, name_of: Callable[[Started], str]
) -> list[DesiredChild]:
    """A workload for each segment and render that is started and not ended, and TensorBoard, in order of creation.

    A suspended study has no workloads. Each run keeps its network while its pods save their checkpoint.
    """
    study = builder.owner

    def build_training(name: str, segment: Started) -> Object:
        order = segment_order(state, segment, study.name, spec, url_in_pod(output))
        return builder.training_workload(name, segment.run, order, output)

    def build_render(name: str, render: RenderStarted) -> Object:
        order = render_order(state, render, url_in_pod(output))
        return builder.render_workload(name, order, [output])

    desired = []
    for segment in state.segments.values():
        network = builder.network(segment.run)
        desired += network
        if not spec.suspend:
            name = name_of(segment)
            workload = DesiredChild(
                name,
                partial(build_training, name, segment),
                after_pods=study.labels(Role.TRAIN, segment.run),
                needs=[child.name for child in network],
            )
            desired.append(workload)
    if not spec.suspend:
        for render in state.render_jobs.values():
            name = render_workload_name(study, render)
            desired.append(DesiredChild(name, partial(build_render, name, render), after_pods={names.WORKLOAD: name}))
    if spec.tensorboard:
        desired += builder.tensorboard(output)
    return desired
