"""The children that a study's ledger calls for."""

from collections.abc import Callable
from functools import partial

from seedpod_core.planner import LedgerState, RenderStarted, Started, render_order, segment_order
from seedpod_core.spec.study import StudySpec
from seedpod_core.store.schemes import url_in_pod
from seedpod_operator.builders import names
from seedpod_operator.builders.owner import Owner
from seedpod_operator.kube.objects import Object
from seedpod_operator.workloads.child_builder import ChildBuilder, DesiredChild


def purpose_of(segment: Started) -> str:
    """What the name of a segment's workload is made from."""
    return f"pack-{segment.pack}" if segment.pack else f"{segment.run}-{segment.number}"


def segments_by_workload(state: LedgerState, name_of: Callable[[Started], str]) -> dict[str, list[Started]]:
    """The segments that have started and not ended, under the names of their workloads."""
    grouped: dict[str, list[Started]] = {}
    for segment in state.segments.values():
        grouped.setdefault(name_of(segment), []).append(segment)
    return grouped


def render_workload_name(study: Owner, render: RenderStarted) -> str:
    return study.child_name(f"render-{render.number}")


def desired_children(
    builder: ChildBuilder, state: LedgerState, spec: StudySpec, output: str, name_of: Callable[[Started], str]
) -> list[DesiredChild]:
    """A workload for each segment, pack and render that is under way, and TensorBoard, in order of creation.

    A suspended study has no workloads. Each run keeps its network while its pods save their checkpoint.
    """
    study = builder.owner

    def build_training(name: str, segments: list[Started]) -> Object:
        orders = {each.run: segment_order(state, each, study.name, spec, url_in_pod(output)) for each in segments}
        first = segments[0]
        if first.pack:
            return builder.pack_workload(name, orders, output)
        return builder.training_workload(name, first.run, orders[first.run], output)

    def build_render(name: str, render: RenderStarted) -> Object:
        order = render_order(state, render, url_in_pod(output))
        return builder.render_workload(name, order, [output])

    desired = []
    for name, segments in segments_by_workload(state, name_of).items():
        network = [] if segments[0].pack else builder.network(segments[0].run)
        desired += network
        if not spec.suspend:
            workload = DesiredChild(
                name,
                partial(build_training, name, segments),
                runs=[segment.run for segment in segments],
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
