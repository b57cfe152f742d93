"""Kubeflow Pipelines components, and a pipeline made of them. They need the `kfp` extra.

KFP copies each component's source into its step, so every one imports what it needs itself. The steps only talk to the
Kubernetes API and the study's output: the operator does the training.
"""

from typing import Any, NamedTuple

from seedpod_core import __version__
from seedpod_core.errors import InputError

try:
    from kfp import dsl
    from kfp.dsl import HTML, Metrics, Output
except ModuleNotFoundError as error:
    raise InputError("Pipelines need an extra. Install it with: pip install 'seedpod[kfp]'") from error

IMAGE = f"seedpod-notebook:{__version__}"
_RETRIES = 3


def submit_study(study: str, name: str = "", output: str = "", namespace: str = "") -> str:
    """Submit a study, given as YAML text, and return its name. If it exists already, this attaches to it."""
    import tempfile

    import seedpod

    with tempfile.NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8") as file:
        file.write(study)
        file.flush()
        submission = seedpod.submit(file.name, name=name or None, out=output or None, namespace=namespace or None)
    print(f"The study {submission.name} is {submission.action}. Its output is {submission.output}.")
    return submission.name


def wait_for_study(name: str, namespace: str = "") -> str:
    """Wait until the study has ended, and return its output. The step fails if the study does."""
    import seedpod

    study = seedpod.Study.connect(name, namespace=namespace or None)
    study.wait()
    return study.output.url


def render_study(name: str, checkpoint: str = "latest", namespace: str = "") -> str:
    """Render a video of the study's best run, and return the video's URL."""
    import seedpod

    return seedpod.Study.connect(name, namespace=namespace or None).render(checkpoint=checkpoint).url


def report_study(name: str, metrics: Output[Metrics], report: Output[HTML], namespace: str = "") -> None:
    """Give the study's scores as Metrics, and its report as an HTML artifact."""
    import seedpod
    from seedpod_core.writing import write_file

    results = seedpod.Study.connect(name, namespace=namespace or None).results()
    print(results.table())
    write_file(report.path, results.html().encode(errors="replace"))
    best = results.best
    if best is None:
        return
    low, high = best.interval or (None, None)
    scores = {"iqm": best.iqm, "interval-low": low, "interval-high": high}
    scores |= {f"seed-{run.seed}": run.score for run in best.searched_runs}
    scores |= {f"iqm-{config.name}": config.iqm for config in results.configs[:20] if config.parameters}
    if best.failed:
        scores["failed-seeds"] = best.failed
    if best.confirmed and best.confirmed.failed:
        scores["failed-fresh-seeds"] = best.confirmed.failed
    elif best.confirmed:
        scores["confirmed-iqm"] = best.confirmed.iqm
    for key, score in scores.items():
        if score is not None:
            metrics.log_metric(key, score)


class Components(NamedTuple):
    """Steps for pipelines of your own. Switch caching off for them: their inputs do not tell what a study has done."""

    submit: Any
    wait: Any
    render: Any
    report: Any


def components(image: str = IMAGE) -> Components:
    """The four components, to run in `image`, which must hold seedpod and kfp."""
    steps = (submit_study, wait_for_study, render_study, report_study)
    return Components(*(dsl.component(step, base_image=image, install_kfp_package=False) for step in steps))


def study_pipeline(image: str = IMAGE) -> Any:
    """A pipeline that submits a study, waits for it, renders its best run and reports."""
    steps = components(image)

    @dsl.pipeline(name="seedpod-study")
    def pipeline(study: str, name: str = "", output: str = "", namespace: str = "") -> None:
        """Train a seedpod study, given as YAML text. `name` and `output` replace its own."""
        submitted = steps.submit(study=study, name=name, output=output, namespace=namespace)
        waited = steps.wait(name=submitted.output, namespace=namespace)
        rendered = steps.render(name=submitted.output, namespace=namespace).after(waited)
        reported = steps.report(name=submitted.output, namespace=namespace).after(rendered)
        for task in (submitted, waited, rendered, reported):
            task.set_caching_options(False).set_retry(_RETRIES, backoff_duration="10s")

    return pipeline
