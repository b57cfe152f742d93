"""`seedpod.Study`: one handle on a study, whether it runs on this machine or on a cluster."""

import html
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Literal, Self

from seedpod import cluster, curves, runs
from seedpod.evaluating import StudyEvaluation, evaluate_study
from seedpod.local.running import run_to_end
from seedpod.progress.notebook import in_notebook, notebook_display
from seedpod.progress.state import StudyState
from seedpod.progress.terminal import terminal_display
from seedpod.reports import Results, RunResult, report
from seedpod.reports.records import required_runs
from seedpod.videos import Video
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.planner import check_study
from seedpod_core.policy.trained_policy import Policy
from seedpod_core.runs.records import LEDGER_FILE
from seedpod_core.spec.backend_names import DEFAULT_BACKEND, BackendName
from seedpod_core.spec.files import load_changed_study
from seedpod_core.spec.printing import to_yaml
from seedpod_core.spec.study import API_VERSION, StudyResource
from seedpod_core.store import Location, Store, open_store
from seedpod_core.store.schemes import is_remote
from seedpod_core.study_output import StudyOutput

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLACEHOLDER_OUTPUT = "gs://my-bucket/my-study"


class Study:
    """Runs of one task over seeds and settings. `run` it here, or `submit` it and `wait`. The rest is the same.

    `task`, `steps` and `settings` are those of `seedpod.train`. `search` maps keys of the settings to their values or
    ranges, or is a whole `search` block with `parameters`. `output` is a folder or a URL, by default
    `runs/NAME`. Other keywords are fields of a study file's `spec`, such as `pods={"cpu": 2}` or `parallelism=8`.
    """

    resource: StudyResource
    """The study as a file would hold it."""

    def __init__(
        self,
        name: str,
        task: runs.Task,
        *,
        steps: int | float | str | None = None,
        seeds: int | Sequence[int] = 1,
        settings: Mapping[str, Any] | None = None,
        search: Mapping[str, Any] | None = None,
        output: str | os.PathLike[str] | None = None,
        **spec: Any,
    ) -> None:
        if isinstance(search, Mapping) and "parameters" not in search:
            search = {"parameters": search}
        settings = {**(settings or {}), **runs.without_none(steps=steps)}
        spec |= runs.without_none(
            output=output and os.fspath(output),
            train=runs.train_block(task, settings),
            seeds=list(seeds) if isinstance(seeds, range) else seeds,
            search=search,
        )
        self._initialize(StudyResource.parse({"metadata": {"name": name}, "spec": spec}))
        check_study(self.resource.spec)

    @classmethod
    def from_file(
        cls,
        file: str | os.PathLike[str],
        *,
        output: str | os.PathLike[str] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Self:
        """The study in a YAML file, with another `output` or other `settings`, which are those of `change`."""
        resource = load_changed_study(file, settings, _check)
        return cls._from_resource(resource, os.fspath(output) if output else None)

    @classmethod
    def connect(cls, name: str, *, namespace: str | None = None, context: str | None = None) -> Self:
        """A study that was submitted earlier, from any kernel or machine."""
        study = cls._from_resource(cluster.get(name, namespace=namespace, context=context))
        study._cluster_options = {"namespace": study.resource.metadata.namespace, "context": context}
        return study

    @classmethod
    def open(cls, output: Location) -> Self:
        """The study whose results are stored in `output`. No code that it names or carries is run by opening it."""
        stored = StudyOutput(output)
        if not stored.exists() and not stored.files.has(LEDGER_FILE):
            raise InputError(f"{stored.url} does not hold a study. Give the `output` of one that has started.")
        spec = stored.read_ledger().state.spec
        resource = StudyResource.parse({"metadata": {"name": stored.name()}, "spec": spec.given()})
        return cls._from_resource(resource, stored.url)

    @classmethod
    def _from_resource(cls, resource: StudyResource, output: str | None = None) -> Self:
        document = resource.given()
        if output is not None:
            document["spec"]["output"] = output
        study = cls.__new__(cls)
        study._initialize(StudyResource.parse(document))
        return study

    def _initialize(self, resource: StudyResource) -> None:
        self.resource = resource
        # The `namespace` and `context` for the functions of `seedpod.cluster`, once the study is submitted.
        self._cluster_options: dict[str, Any] | None = None
        self._store: Store | None = None
        self._ran_here = False

    @property
    def name(self) -> str:
        return self.resource.metadata.name

    @property
    def output(self) -> Store:
        """Where the results are. Its `url` is what the commands take."""
        if self._store is None:
            if self._cluster_options is not None:
                self._store = cluster.output(self.name, **self._cluster_options)
            else:
                self._store = open_store(self.resource.spec.output or f"runs/{self.name}")
        return self._store

    def yaml(self) -> str:
        """The study as a file for `seedpod run`, `seedpod submit` or `kubectl apply`."""
        document = {"apiVersion": API_VERSION, "kind": "Study", **self.resource.given()}
        return to_yaml([document])

    def manifests(self, backend: BackendName = DEFAULT_BACKEND) -> list[dict[str, Any]]:
        """The workloads that the operator makes for the first runs. It needs no cluster."""
        out = None if is_remote(self.resource.spec.output) else _PLACEHOLDER_OUTPUT
        return cluster.manifests(self.resource, backend, out=out)

    def change(self, settings: Mapping[str, Any]) -> Self:
        """Change it by dotted keys of its `spec` or its `train` block. The next `run` or `submit` trains what is new.

        For example: `{"seeds": 5, "search.parameters.ppo.learningRate": [1e-4, 3e-4, 1e-3]}`.
        """
        changed = load_changed_study(self.resource, settings, _check)
        if changed.spec.output != self.resource.spec.output:
            raise InputError("output: a study keeps its output. Make another Study for another.")
        self.resource = changed
        return self

    def run(self, *, progress: bool = True, redo: Sequence[str] = ()) -> Results:
        """Run it on this machine. Interrupting saves every run, and calling it again goes on from there.

        `redo` names spoiled runs to train again from their start. The report says so.
        """
        if self._cluster_options is not None:
            raise InputError(f"The study {self.name} is on a cluster. Call wait(), or make another Study to run here.")
        with _progress_display(progress) as show:
            self._ran_here = True
            results = run_to_end(self.resource, self.output, show, redo=redo)
        if results.status == "failed":
            failed = next(run for run in required_runs(results.configs) if run.phase == "failed")
            error_type = InputError if failed.invalid else SeedpodError
            raise error_type(f"The run {failed.name} failed: {failed.error}\nresults() has what the study did achieve.")
        return results

    def submit(
        self,
        *,
        code: str | os.PathLike[str] | None = None,
        include: Sequence[str] = (),
        requirements: Sequence[str] = (),
        redo: Sequence[str] = (),
        namespace: str | None = None,
        context: str | None = None,
    ) -> Self:
        """Hand it to the cluster, and return at once. Submitting the same study again changes nothing.

        `code` is a folder to ship to the pods, with `include` for files that git ignores and pip's `requirements`.
        `redo` is as in `run`.
        """
        where = (self._cluster_options or {}) | runs.without_none(namespace=namespace, context=context)
        submission = cluster.submit(
            self.resource, code=code, include=include, requirements=requirements, redo=redo, **where
        )
        for note in submission.notes:
            print(note, file=sys.stderr)
        self._cluster_options = where | {"namespace": submission.namespace}
        self._store = None
        return self

    def wait(self, *, timeout: float | None = None, progress: bool = True) -> Results:
        """Wait for a submitted study, and raise if it fails. Interrupting or timing out leaves it running."""
        where = self._require_cluster("wait")
        with _progress_display(progress) as show:
            state = cluster.wait(self.name, timeout=timeout, on_progress=show, **where)
        state.raise_if_failed()
        return self.results()

    def status(self) -> StudyState:
        """A submitted study's runs, with their live steps and scores."""
        return cluster.status(self.name, **self._require_cluster("status"))

    def logs(self, run: str | None = None) -> str:
        """The log of one run, or of all."""
        if self._cluster_options is not None:
            return "\n".join(cluster.logs(self.name, run, **self._cluster_options))
        stored = StudyOutput(self.output)
        names = [self._find_run(run).name] if run else stored.run_names()
        return "\n".join(f"{name}: {line}" for name in names for line in stored.run(name).logs().splitlines())

    def suspend(self) -> None:
        """Have each run of a submitted study save a checkpoint and give up its pods."""
        cluster.suspend(self.name, **self._require_cluster("suspend"))

    def resume(self) -> None:
        """Let a suspended study go on."""
        cluster.resume(self.name, **self._require_cluster("resume"))

    def delete(self) -> None:
        """Remove it from the cluster. The stored results stay, and this object can still read them."""
        where = self._require_cluster("delete")
        self._store = self.output  # it cannot be looked up once the Study has gone
        cluster.delete(self.name, **where)
        self._cluster_options = None

    def results(self) -> Results:
        """The ranking so far. `.frame()` gives it as a DataFrame, and `.save("report.html")` as a page."""
        return report(self.output)

    def evaluate(
        self,
        *,
        settings: Mapping[str, Any] | None = None,
        episodes: int | None = None,
        checkpoint: str | int = "latest",
        seed: int | None = None,
        trust_code: bool = False,
    ) -> StudyEvaluation:
        """Score every seed again on this machine, as `seedpod.evaluate` does. Code is trusted as for `render`."""
        options = runs.without_none(settings=settings, episodes=episodes, checkpoint=checkpoint, seed=seed)
        return evaluate_study(self.output, trust_code=trust_code or self._ran_here, **options)

    def plot(self, kind: Literal["curves", "time", "ranking", "tasks"] = "curves") -> "Figure":
        """Scores against steps or wall time, or the final ranking."""
        return self.results().figure(kind)

    def tensorboard(self, *, port: int | None = None) -> curves.TensorBoard:
        """Start TensorBoard on this machine. It follows the study while it trains."""
        return curves.tensorboard(self.output, port=port, wait=True)

    def policy(self, run: str | None = None, *, checkpoint: str | int = "latest") -> Policy:
        """The policy of a run, by default the best seed of the best configuration."""
        store = StudyOutput(self.output).run(self._find_run(run).name)
        return runs.load_policy(store.files, checkpoint)

    def render(
        self,
        run: str | None = None,
        *,
        checkpoint: str | int = "latest",
        episodes: int = 1,
        settings: Mapping[str, Any] | None = None,
        seed: int | None = None,
        trust_code: bool = False,
    ) -> Video:
        """Render a video of a run, by default the best: in a pod if the study is submitted, else here.

        Code that the study names is trusted if this object ran it. Otherwise that takes `trust_code`.
        """
        chosen = self._find_run(run)
        options = runs.without_none(checkpoint=checkpoint, episodes=episodes, settings=settings, seed=seed)
        if self._cluster_options is not None:
            urls = cluster.render(self.name, runs=[chosen.name], **options, **self._cluster_options)
        else:
            urls = runs.render(chosen.location, trust_code=trust_code or self._ran_here, **options)
        return Video(urls[0])

    def _require_cluster(self, method: str) -> dict[str, Any]:
        """The namespace and context of a submitted study. Any other study gets an error that names `method`."""
        if self._cluster_options is None:
            raise InputError(f"{method}() needs a study on a cluster. Call submit(), or Study.connect({self.name!r}).")
        return self._cluster_options

    def _find_run(self, name: str | None) -> RunResult:
        """The run of that name, or with None, the best run."""
        results = self.results()
        if name is None:
            found = results.best_run
            problem = "No run has a final score yet"
        else:
            found = next((run for run in results.runs if run.name == name), None)
            problem = f"There is no run {name!r}"
        if found is None:
            raise InputError(f"{problem}. Name one of: {', '.join(run.name for run in results.runs[:20])}.")
        damage = StudyOutput(self.output).inventory(only=[found.name]).problems
        if damage:
            raise InputError(damage[found.name])
        return found

    def __repr__(self) -> str:
        where = "" if self._cluster_options is None else f" in the namespace {self._cluster_options['namespace']}"
        return f"<Study {self.name} of {self.resource.spec.train.task}{where}>"

    def _repr_html_(self) -> str:
        if self._cluster_options is None:
            return f"<pre>{html.escape(self.yaml())}</pre>"
        return self.status()._repr_html_()


def _check(study: StudyResource) -> None:
    check_study(study.spec)


def _progress_display(wanted: bool) -> AbstractContextManager[Callable[[StudyState], None] | None]:
    if not wanted:
        return nullcontext()
    return notebook_display() if in_notebook() else terminal_display()
