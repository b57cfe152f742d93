"""`seedpod list`: the runs and studies in a folder."""

from collections.abc import Iterator
from dataclasses import dataclass

from seedpod.reports.formatting import counted, format_count, format_names, format_score
from seedpod.reports.records import ConfigResult, RunResult
from seedpod.reports.results import Results, report
from seedpod.reports.tables import align_columns
from seedpod_core.errors import InputError
from seedpod_core.runs.records import LEDGER_FILE, RUN_FILE, STUDY_FILE
from seedpod_core.store import Location, Store, open_store

_MAX_DEPTH = 4


@dataclass(frozen=True)
class StoredOutput:
    """A run or a study. A study's `steps` and `score` are its best configuration's, unless it has several tasks."""

    name: str
    """Its path within the folder."""
    location: str
    kind: str
    """`run` or `study`."""
    status: str
    """`complete`, `unfinished`, `failed` or `unreadable`. A study's run may also be `stopped` or `pending`."""
    tasks: tuple[str, ...] = ()
    runs: int = 1
    steps: int | None = None
    score: float | None = None
    error: str | None = None


def _kind(store: Store) -> str | None:
    if store.has(RUN_FILE):
        return "run"
    return "study" if store.has(STUDY_FILE) or store.has(LEDGER_FILE) else None


def _find(store: Store, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Store, str]]:
    """The path, store and kind of each output. It looks neither inside an output nor into hidden folders."""
    try:
        kind = _kind(store)
        subfolders = store.folders() if kind is None and len(path) < _MAX_DEPTH else []
    except InputError:
        if not path:
            raise
        return  # such as a folder that only another user may read
    if kind:
        yield "/".join(path) or ".", store, kind
    for name in subfolders:
        if not name.startswith("."):
            yield from _find(store.child(name), (*path, name))


def _status(phase: str) -> str:
    """Stored files cannot tell a run that is training from one that was interrupted."""
    return "unfinished" if phase in ("running", "paused", "retrying") else phase


def _summary(name: str, kind: str, results: Results) -> StoredOutput:
    best = results.best if len(results.rankings) == 1 else None
    return StoredOutput(
        name=name,
        location=results.studies[0].location,
        kind=kind,
        status=_status(results.status),
        tasks=tuple(dict.fromkeys(group.task for group in results.rankings)),
        runs=len(results.runs),
        steps=best.steps if best else None,
        score=best.iqm if best else None,
    )


def _run_of_study(config: ConfigResult, run: RunResult) -> StoredOutput:
    return StoredOutput(
        name=f"runs/{run.name}",
        location=run.location,
        kind="run",
        status=_status(run.phase),
        tasks=(config.comparison_group.task,),
        steps=None if run.score is None else config.steps,
        score=run.score,
        error=run.error,
    )


def list_outputs(folder: Location = "runs") -> list[StoredOutput]:
    """The runs and studies in a folder or under a URL, to four levels down. For a study's output, it and its runs.

    One that cannot be read is listed with its `error`. Nothing that they name or carry is executed.
    """
    root = open_store(folder)
    outputs = []
    for name, store, kind in _find(root):
        try:
            results = report(store)
        except InputError as error:
            outputs.append(StoredOutput(name, store.url, kind, "unreadable", runs=0, error=str(error)))
            continue
        outputs.append(_summary(name, kind, results))
        if store is root and kind == "study":
            outputs += [_run_of_study(config, run) for config in results.configs for run in config.runs]
    if not outputs and not root.folders() and not root.names():
        raise InputError(f"{root.url} does not exist, or is empty. Give a folder or URL that holds runs or studies.")
    return outputs


def outputs_table(outputs: list[StoredOutput]) -> str:
    """A line for each output."""
    rows = [["name", "kind", "task", "status", "steps", "score", ""]]
    for output in outputs:
        is_counted = output.kind == "study" and output.status != "unreadable"
        rows.append(
            [
                output.name,
                f"study of {counted(output.runs, 'run')}" if is_counted else output.kind,
                format_names(output.tasks) if output.tasks else "",
                output.status,
                "-" if output.steps is None else format_count(output.steps),
                format_score(output.score),
                (output.error or "").partition("\n")[0],
            ]
        )
    return "\n".join(align_columns(rows))
