"""Videos that are made on the cluster, by a Render resource."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from seedpod.cluster.connection import NOT_INSTALLED, Connection, connect, pod_settings
from seedpod.cluster.outputs import open_output, output_of
from seedpod.cluster.polling import poll
from seedpod.cluster.study_status import has_current_condition
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.runs import RunStore
from seedpod_core.runs.video_names import changed_videos
from seedpod_core.spec.pods import PodsSpec
from seedpod_core.spec.render import RenderSpec
from seedpod_core.store.schemes import is_remote, remote_prefixes
from seedpod_core.study_output import StudyOutput
from seedpod_core.video_failures import VideosFailedError, VideosRefusedError
from seedpod_operator.client import RENDER, Condition, Object, names


def render(
    target: str,
    *,
    runs: Sequence[str] = (),
    checkpoint: str | int = "best",
    episodes: int = 1,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    trust_code: bool = False,
    timeout: float | None = None,
    on_progress: Callable[[str], None] | None = None,
    namespace: str | None = None,
    context: str | None = None,
) -> list[str]:
    """Make videos in a pod, wait for them, and return their URLs.

    `target` is a study's name, which implies `trust_code`, or the URL of a run or of a study's output. `runs` picks
    some of a study's runs. `on_progress` gets each new message of the operator. If some videos fail, the others are
    still made, and the error lists them in its `videos`.
    """
    connection = connect(namespace, context)
    if not connection.api.serves(RENDER):
        raise InputError(NOT_INSTALLED)
    if is_remote(target):
        study = None
        source = _source_at_url(connection, target.rstrip("/"), runs)
        name_prefix = "render"
    elif "/" in target:
        raise InputError(
            f"Pods cannot reach the folder {target}. Leave out --cluster, or give a {remote_prefixes()} URL."
        )
    else:
        study = connection.study(target)
        source = {"study": target, "runs": list(runs)}
        name_prefix = names.label_value(target).replace(".", "-")[:40].strip("-")
    if settings:  # left out otherwise, for an older operator
        source["settings"] = dict(settings)
    if seed is not None:
        source["seed"] = seed
    spec = RenderSpec.parse(source | {"checkpoint": checkpoint, "episodes": episodes, "trustCode": trust_code})

    name = _create_render(connection, name_prefix, spec)
    ended = _wait_for_render(connection, name, timeout, on_progress)
    status = ended["status"]
    failed_runs = {failure["run"] for failure in status.get("failed", [])}
    runs_tried = status.get("runs", [])[: status.get("rendered", 0) + len(status.get("failed", []))]
    rendered_runs = [run for run in runs_tried if run not in failed_runs]  # names for a study, and otherwise URLs
    has_failed = has_current_condition(ended, Condition.FAILED)
    if not has_failed:
        connection.api.delete(RENDER, connection.namespace, name)  # a failed one stays, to be looked at

    if study and rendered_runs:
        output = StudyOutput(output_of(connection, study))
        stores = [output.run(run) for run in rendered_runs]
    else:
        stores = [RunStore(open_output(url, connection)) for url in rendered_runs]
    videos = [url for store in stores for url in _video_urls(store, spec)]
    if has_failed:
        error_type = VideosRefusedError if _is_bad_input(status) else VideosFailedError
        raise error_type(f"The Render {name} failed: {status.get('message')}", videos)
    return videos


def _is_bad_input(status: Object) -> bool:
    """Whether bad input is the only cause of a Render's failure."""
    if status.get("phase") == "Invalid":
        return True
    failures = status.get("failed", [])
    has_failed_job = status.get("jobs", {}).get("givenUp", False)
    return bool(failures) and not has_failed_job and all(failure.get("invalid") for failure in failures)


def _source_at_url(connection: Connection, url: str, runs: Sequence[str]) -> Object:
    """The fields of a Render that name the runs at `url`, which is a run or a study's output."""
    pods = _pod_settings_of_writer(connection, url)
    output = StudyOutput(open_output(url, connection, pods))
    if output.exists():
        stores = [output.run(run) for run in runs or output.run_names()]
        if not stores:
            raise InputError(f"No run of {url} has stored anything yet.")
    else:
        stores = [RunStore(output.files)]
    for store in stores:
        store.record()  # a mistyped URL is refused before a pod starts
    source: Object = {"runs": [store.url for store in stores]}
    if pods:
        source["pods"] = pods.given()
    return source


def _pod_settings_of_writer(connection: Connection, url: str) -> PodsSpec | None:
    """The image and credentials of the study in this namespace whose output holds `url`, if there is one."""
    for study in connection.studies():
        output = study["spec"]["output"].rstrip("/")
        if f"{url}/".startswith(f"{output}/"):
            return pod_settings(study)
    return None


def _create_render(connection: Connection, name_prefix: str, spec: RenderSpec) -> str:
    metadata = {"generateName": f"{name_prefix}-", "namespace": connection.namespace}
    body = {"apiVersion": RENDER.api_version, "kind": RENDER.name, "metadata": metadata, "spec": spec.given()}
    return connection.api.create(body)["metadata"]["name"]


def _wait_for_render(
    connection: Connection, name: str, timeout: float | None, on_message: Callable[[str], None] | None
) -> Object:
    """The Render once it is complete or has failed."""
    last_message = ""
    for resource in poll(lambda: connection.api.get(RENDER, connection.namespace, name), f"The Render {name}", timeout):
        if resource is None:
            break
        status = resource.get("status", {})
        if has_current_condition(resource, Condition.FAILED) or has_current_condition(resource, Condition.COMPLETE):
            return resource
        message = status.get("message", last_message)
        if on_message and message != last_message:
            last_message = message
            on_message(message)
    raise SeedpodError(f"The Render {name} was deleted before it was done.")


def _video_urls(store: RunStore, spec: RenderSpec) -> list[str]:
    """The videos of that checkpoint. If training has moved it on meanwhile, the run's latest video."""
    if spec.settings or spec.seed is not None:
        videos = changed_videos(store.files, spec.seed, spec.settings)
    else:
        videos = store.renders()
    if not videos:
        return []
    try:
        step = store.load(spec.checkpoint, names=[])[0].step
        matching = [name for name in videos if f"{step:012d}" in name]
    except InputError:  # the checkpoint has been pruned
        matching = []
    return [f"{store.url}/{name}" for name in matching or videos[-1:]]
