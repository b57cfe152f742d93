"""Videos that are made on the cluster, by a Render."""

from collections.abc import Callable, Sequence

from seedpod.cluster.connection import NOT_INSTALLED, Connection, connect, pod_settings
from seedpod.cluster.control import output_of
from seedpod.cluster.pvc.store import open_output
from seedpod.cluster.study_status import holds, polled
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.runs import RunStore
from seedpod_core.spec.pods import is_remote
from seedpod_core.spec.render import RenderSpec
from seedpod_core.study_output import StudyOutput
from seedpod_operator.client import RENDER, Condition, Object, label_value


def _of_place(connection: Connection, url: str, runs: Sequence[str]) -> Object:
    """The pod gets the image and credentials of the study in this namespace that wrote there, if there is one."""
    above = (each for each in connection.studies() if f"{url}/".startswith(each["spec"]["output"].rstrip("/") + "/"))
    pods = next(map(pod_settings, above), None)
    output = StudyOutput(open_output(url, connection, pods))
    stores = list(map(output.run, runs or output.run_names())) if output.exists() else [RunStore(output.files)]
    if not stores:
        raise InputError(f"No run of {url} has stored anything yet.")
    for store in stores:
        store.record()  # a mistyped place is refused before a pod starts
    return {"runs": [store.url for store in stores]} | ({"pods": pods.given()} if pods else {})


def _awaited(connection: Connection, name: str, timeout: float | None, say: Callable[[str], None] | None) -> Object:
    renders = polled(lambda: connection.api.get(RENDER, connection.namespace, name), f"The Render {name}", timeout)
    said = ""
    while render := next(renders):
        seen = render.get("status", {})
        if holds(render, Condition.FAILED):
            error = InputError if seen.get("phase") == "Invalid" else SeedpodError
            raise error(f"The Render {name} failed: {seen.get('message')}")
        if holds(render, Condition.COMPLETE):
            return render
        if say and seen.get("message", said) != said:
            say(said := seen["message"])
    raise SeedpodError(f"The Render {name} was deleted before it was done.")


def _videos(store: RunStore, checkpoint: str | int) -> list[str]:
    """The videos of that checkpoint. If training has moved it on meanwhile, the run's latest video."""
    videos = store.renders()
    try:
        step = store.load(checkpoint, names=[])[0].step if videos else 0
    except InputError:
        step = -1
    chosen = [name for name in videos if f"{step:012d}" in name]
    return [f"{store.url}/{name}" for name in chosen or videos[-1:]]


def render(
    target: str,
    *,
    runs: Sequence[str] = (),
    checkpoint: str | int = "best",
    episodes: int = 1,
    trust_code: bool = False,
    timeout: float | None = None,
    on_progress: Callable[[str], None] | None = None,
    namespace: str | None = None,
    context: str | None = None,
) -> list[str]:
    """Make videos in a pod, wait for them, and return their URLs.

    `target` is a study's name, which implies `trust_code`, or the URL of a run or of a study's output. `runs` picks
    some of a study's runs. `on_progress` gets each new message of the operator.
    """
    connection = connect(namespace, context)
    if not connection.api.serves(RENDER):
        raise InputError(NOT_INSTALLED)
    is_url = is_remote(target)
    if not is_url and "/" in target:
        raise InputError(f"Pods cannot reach the folder {target}. Leave out --cluster, or give a gs:// or pvc:// URL.")
    study = None if is_url else connection.study(target)
    what = {"study": target, "runs": list(runs)} if study else _of_place(connection, target.rstrip("/"), runs)
    spec = RenderSpec.parse(what | {"checkpoint": checkpoint, "episodes": episodes, "trustCode": trust_code})
    prefix = label_value(target).replace(".", "-")[:40].strip("-") if study else "render"
    metadata = {"generateName": f"{prefix}-", "namespace": connection.namespace}
    body = {"apiVersion": RENDER.api_version, "kind": RENDER.name, "metadata": metadata, "spec": spec.given()}
    name = connection.api.create(body)["metadata"]["name"]
    done = _awaited(connection, name, timeout, on_progress)["status"].get("runs", [])
    connection.api.delete(RENDER, connection.namespace, name)  # a failed one stays, to be looked at
    if study:
        stores = list(map(StudyOutput(output_of(connection, study)).run, done))
    else:
        stores = [RunStore(open_output(url, connection)) for url in done]
    return [url for store in stores for url in _videos(store, spec.checkpoint)]
