"""Commands that talk to a cluster."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seedpod.cli.options import Json, answer
from seedpod_core.errors import InputError, SeedpodError

if TYPE_CHECKING:
    from seedpod.cluster import Check, StudyState, Submission

app = typer.Typer()


def _study_names(context: typer.Context, incomplete: str) -> list[str]:
    from seedpod.cluster.connection import connect

    try:
        connection = connect(context.params.get("namespace"), context.params.get("context"))
        connection.api.timeout = 2
        names = [study["metadata"]["name"] for study in connection.studies()]
    except SeedpodError:  # a shell has nowhere to show it
        return []
    return [name for name in names if name.startswith(incomplete)]


class Backend(StrEnum):
    TFJOB = "tfjob"
    JOB = "job"


_NAME = typer.Argument(metavar="NAME", help="The study's name.", autocompletion=_study_names)
_FILE = typer.Argument(metavar="STUDY.yaml", help="A file that holds a Study.")
Name = Annotated[str, _NAME]
Namespace = Annotated[
    str | None, typer.Option("--namespace", "-n", help="By default $SEEDPOD_NAMESPACE, then the kubeconfig's.")
]
Context = Annotated[str | None, typer.Option(help="A context of the kubeconfig, in place of the current one.")]
Out = Annotated[
    str | None, typer.Option(metavar="PLACE", help="A gs:// or pvc:// URL, in place of the study's output.")
]
Timeout = Annotated[float | None, typer.Option(min=0, metavar="SECONDS", help="Stop waiting after this long.")]


def _command(verb: str, name: str, namespace: str | None, context: str | None) -> str:
    options = [*(["-n", namespace] if namespace else []), *(["--context", context] if context else [])]
    return shlex.join(["seedpod", verb, name, *options])


@contextmanager
def _leaving_it_running(name: str, namespace: str | None, context: str | None) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print(f"The study goes on. See `{_command('status', name, namespace, context)} --watch`.", file=sys.stderr)
        raise typer.Exit(130) from None


def _watch(name: str, timeout: float | None, namespace: str | None, context: str | None) -> "StudyState":
    from seedpod import cluster
    from seedpod.cluster.display import display

    with _leaving_it_running(name, namespace, context), display() as on_progress:
        return cluster.wait(name, timeout=timeout, on_progress=on_progress, namespace=namespace, context=context)


def _conclude(state: "StudyState", as_json: bool, extra: dict[str, Any]) -> None:
    prefix = f"SEEDPOD_NAMESPACE={state.namespace} " if state.output.startswith("pvc://") else ""
    report = f"\nCompare the runs: {prefix}seedpod report {shlex.quote(state.output)}" if state.succeeded else ""
    answer(as_json, extra | state.plain(), f"{state}{report}")
    state.raise_if_failed()


def _described(submission: "Submission") -> str:
    lines, files, is_dry = [], submission.files, submission.action == "checked"
    if files and submission.code:
        if is_dry:
            lines += [f"{size:>13,}  {name}" for name, size in files.files.items()]
            lines += [f"{'left out':>13}  {name} ({reason})" for name, reason in files.left_out.items()]
            lines += [f"{'pip':>13}  {requirement}" for requirement in submission.code.requirements]
        lines.append(f"Code {submission.code.digest[:12]}: {len(files.files):,} files, {files.size / 1e6:,.2f} MB.")
    done = "is valid. Nothing was sent" if is_dry else f"is {submission.action} in {submission.namespace}"
    return "\n".join([*lines, f"The study {submission.name} {done}. Its output is {submission.output}"])


@app.command()
def submit(
    study: Annotated[Path, _FILE],
    wait: Annotated[bool, typer.Option("--wait", help="Show progress until it ends. Exit 0 if it succeeds.")] = False,
    timeout: Timeout = None,
    name: Annotated[str | None, typer.Option(help="In place of the study's name.")] = None,
    out: Out = None,
    code: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Send this folder, as the pods' working directory.")
    ] = None,
    include: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="A path or glob in DIR to send though git ignores it.")
    ] = None,
    requirement: Annotated[
        list[str] | None,
        typer.Option("--requirement", "-r", metavar="SPEC|FILE.txt", help="Install this with pip in each pod."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the study and list what would be sent.")] = False,
    namespace: Namespace = None,
    context: Context = None,
    as_json: Json = False,
) -> None:
    """Run a study on the cluster. The same command again changes nothing, or applies more seeds and steps."""
    from seedpod import cluster

    submission = cluster.submit(
        study,
        name=name,
        out=out,
        code=code,
        include=include or (),
        requirements=requirement or (),
        dry_run=dry_run,
        namespace=namespace,
        context=context,
    )
    if dry_run:
        answer(as_json, submission.plain(), _described(submission))
    elif wait:
        print(_described(submission), file=sys.stderr)
        _conclude(_watch(submission.name, timeout, submission.namespace, context), as_json, submission.plain())
    else:
        watch = _command("status", submission.name, submission.namespace, context)
        answer(as_json, submission.plain(), f"{_described(submission)}\nWatch it: {watch} --watch")


@app.command()
def status(
    name: Annotated[str | None, _NAME] = None,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Go on until it ends. Exit 0 if it succeeds.")] = False,
    timeout: Timeout = None,
    namespace: Namespace = None,
    context: Context = None,
    as_json: Json = False,
) -> None:
    """Show each run's state, step and score. With no name, list the studies."""
    from seedpod import cluster
    from seedpod.progress.state import listing

    if name is None and watch:
        raise InputError("--watch needs a study's name. `seedpod status` lists them.")
    if name is None:
        states = cluster.studies(namespace=namespace, context=context)
        answer(as_json, {"studies": [state.plain() for state in states]}, listing(states))
    elif watch:
        _conclude(_watch(name, timeout, namespace, context), as_json, {})
    else:
        state = cluster.status(name, namespace=namespace, context=context)
        answer(as_json, state.plain(), str(state))


@app.command()
def logs(
    name: Name,
    run: Annotated[str | None, typer.Argument(help="One run. By default, all.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the runs have ended.")] = False,
    namespace: Namespace = None,
    context: Context = None,
    as_json: Json = False,
) -> None:
    """Print the runs' logs: from their pods, or from the output once those are gone."""
    from seedpod import cluster

    lines = cluster.logs(name, run, follow=follow, namespace=namespace, context=context)
    if as_json:
        answer(as_json, {"name": name, "run": run, "lines": list(lines)}, "")
        return
    line = None
    for line in lines:
        print(line, flush=follow)
    if line is None:
        print(f"Nothing is logged yet. See `{_command('status', name, namespace, context)}`.", file=sys.stderr)


@app.command()
def suspend(name: Name, namespace: Namespace = None, context: Context = None, as_json: Json = False) -> None:
    """Have every run save a checkpoint and give up its pods."""
    from seedpod import cluster

    cluster.suspend(name, namespace=namespace, context=context)
    text = f"The study {name} is being suspended. `{_command('resume', name, namespace, context)}` goes on."
    answer(as_json, {"name": name, "suspended": True}, text)


@app.command()
def resume(name: Name, namespace: Namespace = None, context: Context = None, as_json: Json = False) -> None:
    """Let a suspended study go on from its checkpoints."""
    from seedpod import cluster

    cluster.resume(name, namespace=namespace, context=context)
    answer(as_json, {"name": name, "suspended": False}, f"The study {name} goes on.")


@app.command()
def delete(name: Name, namespace: Namespace = None, context: Context = None, as_json: Json = False) -> None:
    """Remove a study and its pods. Its stored results stay."""
    from seedpod import cluster

    output = cluster.delete(name, namespace=namespace, context=context)
    answer(as_json, {"name": name, "output": output}, f"The study {name} is deleted. Its results stay in {output}")


@app.command()
def manifests(
    study: Annotated[Path, _FILE],
    backend: Annotated[Backend | None, typer.Option(help="By default the study's pods.backend, or tfjob.")] = None,
    image: Annotated[str | None, typer.Option(help="The operator's setting for the trainer image.")] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Print the workloads that the operator would create. It needs no cluster."""
    import json

    import yaml

    from seedpod import cluster

    items = cluster.manifests(study, backend and backend.value, image=image, out=out)
    items = json.loads(json.dumps(items))  # plain values, none of them shared, so YAML needs no anchors
    text = yaml.safe_dump_all(items, sort_keys=False, width=120).rstrip("\n")
    answer(as_json, {"apiVersion": "v1", "kind": "List", "items": items}, text)


def _print_check(check: "Check") -> None:
    print(f"{check.status:<8} {check.name}: {check.detail}" + (f"\n{'':<8} Fix: {check.fix}" if check.fix else ""))
    sys.stdout.flush()


@app.command()
def doctor(
    study: Annotated[Path | None, _FILE] = None,
    out: Out = None,
    namespace: Namespace = None,
    context: Context = None,
    as_json: Json = False,
) -> None:
    """Check the cluster, the operator, your permissions and a study's output, and name each fix."""
    from seedpod import cluster

    on_check = None if as_json else _print_check
    checks = cluster.doctor(study, out=out, on_check=on_check, namespace=namespace, context=context)
    failed = sum(check.status == "failed" for check in checks)
    data = {"ok": not failed, "checks": [check.plain() for check in checks]}
    answer(as_json, data, f"{failed} of {len(checks)} checks failed." if failed else "No check failed.")
    raise typer.Exit(1 if failed else 0)
