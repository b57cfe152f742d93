"""The children that a study's state calls for."""

import json
from functools import partial

from seedpod_core.errors import InputError
from seedpod_core.planner import LedgerState, RenderStarted, Started, render_order, segment_order
from seedpod_core.planner.train_blocks import recorded
from seedpod_core.spec.pods import is_remote
from seedpod_core.spec.study import StudySpec
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Role
from seedpod_operator.builders.pods import in_pod
from seedpod_operator.kube.api import Object
from seedpod_operator.workloads.child_builder import Blueprint, Wanted

_LONGEST_WORD = 128 * 1024


def cluster_output(spec: StudySpec) -> str:
    """The study's output, which must outlive its pods."""
    if not spec.output or not is_remote(spec.output):
        raise InputError("output: a study on a cluster needs gs://BUCKET/PREFIX or pvc://CLAIM/PATH.")
    in_pod(spec.output)
    return spec.output


def check_size(spec: StudySpec) -> None:
    """The study reaches its first pod as one word of a command, and Linux starts no program with a longer one."""
    if (size := len(json.dumps(recorded(spec)))) >= _LONGEST_WORD:
        raise InputError(
            f"The study's settings take {size:,} bytes, and a pod can be given at most {_LONGEST_WORD:,}. "
            "Move large values out of `args` into a file, and ship that with --code."
        )


def segment_name(blueprint: Blueprint, segment: Started) -> str:
    return blueprint.name(f"{segment.run}-{segment.number}")


def film_name(blueprint: Blueprint, film: RenderStarted) -> str:
    return blueprint.name(f"render-{film.number}")


def owed_children(blueprint: Blueprint, state: LedgerState, spec: StudySpec, output: str) -> list[Wanted]:
    """Each run's network comes before its workload."""

    def train(name: str, segment: Started) -> Object:
        order = segment_order(state, segment, blueprint.owner["metadata"]["name"], spec, in_pod(output))
        return blueprint.segment(name, segment.run, order, output)

    def render(name: str, film: RenderStarted) -> Object:
        return blueprint.render(name, render_order(state, film, in_pod(output)), [output])

    wanted = []
    for segment in state.segments.values():
        name = segment_name(blueprint, segment)
        network, predecessors = blueprint.network(segment.run), blueprint.selector(Role.TRAIN, segment.run)
        wanted += network
        if not spec.suspend:
            wanted.append(Wanted(name, partial(train, name, segment), predecessors, [each.name for each in network]))
    for film in () if spec.suspend else state.render_jobs.values():
        name = film_name(blueprint, film)
        wanted.append(Wanted(name, partial(render, name, film), {names.WORKLOAD: name}))
    return wanted + (blueprint.tensorboard(output) if spec.tensorboard else [])
