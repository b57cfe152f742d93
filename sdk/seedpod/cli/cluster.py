"""Commands that talk to a cluster."""

import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from seedpod.cli.options import STUDY_FILE_ARGUMENT, Context, Json, Namespace, StudyFile, print_result
from seedpod.cli.studies import Redo, StudySettings
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.spec.backend_names import DEFAULT_BACKEND, BackendName

if TYPE_CHECKING:
    from seedpod.cluster import Check, StudyState, Submission

app = typer.Typer()


def _complete_study_name(context: typer.Context, incomplete: str) -> list[str]:
    """For the shell's completion: the names of the studies that start with `incomplete`."""
    from seedpod.cluster.connection import connect

    try:
        connection = connect(context.params.get("namespace"), context.params.get("context"))
        connection.api.timeout = 2
        names = [study["metadata"]["name"] for study in connection.studies()]
    except SeedpodError:  # a shell has nowhere to show it
        return []
    return [name for name in names if name.startswith(incomplete)]


_NAME_ARGUMENT = typer.Argument(metavar="NAME", help="The study's name.", autocompletion=_complete_study_name)
# Typer takes a Literal for a choice only from 0.19 on.
BackendChoice = StrEnum("BackendChoice", get_args(BackendName))  # type: ignore[misc]
_BACKEND_HELP = f"By default the study's pods.backend, or {DEFAULT_BACKEND}."
Name = Annotated[str, _NAME_ARGUMENT]
Out = Annotated[str | None, typer.Option(metavar="PLACE", help="A gs://, s3:// or pvc:// URL, in place of the output.")]
Timeout = Annotated[float | None, typer.Option(min=0, metavar="SECONDS", help="Stop waiting after this long.")]


def _command_line(command: str, name: str, namespace: str | None, context: str | None) -> str:
    """A command on the same study, for a user to copy."""
    words = ["seedpod", command, name]
    if namespace:
        words += ["-n", namespace]
    if context:
        words += ["--context", context]
    return shlex.join(words)


def _watch(name: str, timeout: float | None, namespace: str | None, context: str | None) -> "StudyState":
    """Show the study's progress until it ends. Ctrl-C ends the command, and leaves the study running."""
    from seedpod import cluster
    from seedpod.progress.terminal import terminal_display

    try:
        with terminal_display() as show:
            return cluster.wait(name, timeout=timeout, on_progress=show, namespace=namespace, context=context)
    except KeyboardInterrupt:
        print(f"The study goes on. See `{_command_line('status', name, namespace, context)} --watch`.", file=sys.stderr)
        raise typer.Exit(130) from None


def _print_final_state(state: "StudyState", as_json: bool, extra_json: dict[str, Any]) -> None:
    """Print a study that has ended, and raise if it failed."""
    from seedpod_core.store.schemes import is_namespaced

    text = str(state)
    if state.succeeded:
        variable = f"SEEDPOD_NAMESPACE={state.namespace} " if is_namespaced(state.output) else ""
        text += f"\nCompare the runs: {variable}seedpod report {shlex.quote(state.output)}"
    print_result(as_json, extra_json | state.plain(), text)
    state.raise_if_failed()


def _submission_text(submission: "Submission") -> str:
    is_dry_run = submission.action == "checked"
    selection = submission.files
    lines = list(submission.notes)
    if selection and submission.code:
        if is_dry_run:
            lines += [f"{size:>13,}  {name}" for name, size in selection.files.items()]
            lines += [f"{'left out':>13}  {name} ({reason})" for name, reason in selection.left_out.items()]
            lines += [f"{'pip':>13}  {requirement}" for requirement in submission.code.requirements]
        megabytes = selection.size / 1e6
        lines.append(f"Code {submission.code.digest[:12]}: {len(selection.files):,} files, {megabytes:,.2f} MB.")
    outcome = "is valid. Nothing was sent" if is_dry_run else f"is {submission.action} in {submission.namespace}"
    lines.append(f"The study {submission.name} {outcome}. Its output is {submission.output}")
    return "\n".join(lines)


@app.command()
def submit(
    study: StudyFile,
    wait: Annotated[bool, typer.Option("--wait", help="Show progress until it ends. Exit 0 if it succeeds.")] = False,
    timeout: Timeout = None,
    name: Annotated[str | None, typer.Option(help="In place of the study's name.")] = None,
    out: Out = None,
    settings: StudySettings = None,
    redo: Redo = None,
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
    """Run a study on the cluster. The same command again changes nothing, or applies more seeds, steps or values."""
    from seedpod import cluster
    from seedpod_core.spec.files import parse_assignments

    submission = cluster.submit(
        study,
        name=name,
        out=out,
        settings=parse_assignments(settings or []),
        redo=redo or (),
        code=code,
        include=include or (),
        requirements=requirement or (),
        dry_run=dry_run,
        namespace=namespace,
        context=context,
    )
    if dry_run:
        print_result(as_json, submission.plain(), _submission_text(submission))
    elif wait:
        print(_submission_text(submission), file=sys.stderr)
        final_state = _watch(submission.name, timeout, submission.namespace, context)
        _print_final_state(final_state, as_json, submission.plain())
    else:
        watch = _command_line("status", submission.name, submission.namespace, context)
        print_result(as_json, submission.plain(), f"{_submission_text(submission)}\nWatch it: {watch} --watch")


@app.command()
def status(
    name: Annotated[str | None, _NAME_ARGUMENT] = None,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Go on until it ends. Exit 0 if it succeeds.")] = False,
    timeout: Timeout = None,
    namespace: Namespace = None,
    context: Context = None,
    as_json: Json = False,
) -> None:
    """Show each run's state, step and score. With no name, list the studies."""
    from seedpod import cluster
    from seedpod.progress.state import study_list_text

    if name is None and watch:
        raise InputError("--watch needs a study's name. `seedpod status` lists them.")
    if name is None:
        states = cluster.studies(namespace=namespace, context=context)
        print_result(as_json, {"studies": [state.plain() for state in states]}, study_list_text(states))
    elif watch:
        _print_final_state(_watch(name, timeout, namespace, context), as_json, {})
    else:
        state = cluster.status(name, namespace=namespace, context=context)
        print_result(as_json, state.plain(), str(state))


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
        print_result(as_json, {"name": name, "run": run, "lines": list(lines)}, "")
        return
    is_empty = True
    for line in lines:
        is_empty = False
        print(line, flush=follow)
    if is_empty:
        print(f"Nothing is logged yet. See `{_command_line('status', name, namespace, context)}`.", file=sys.stderr)


@app.command()
def suspend(name: Name, namespace: Namespace = None, context: Context = None, as_json: Json = False) -> None:
    """Have every run save a checkpoint and give up its pods."""
    from seedpod import cluster

    cluster.suspend(name, namespace=namespace, context=context)
    text = f"The study {name} is being suspended. `{_command_line('resume', name, namespace, context)}` goes on."
    print_result(as_json, {"name": name, "suspended": True}, text)


@app.command()
def resume(name: Name, namespace: Namespace = None, context: Context = None, as_json: Json = False) -> None:
    """Let a suspended study go on from its checkpoints."""
    from seedpod import cluster

    cluster.resume(name, namespace=namespace, context=context)
    print_result(as_json, {"name": name, "suspended": False}, f"The study {name} goes on.")


@app.command()
def delete(name: Name, namespace: Namespace = None, context: Context = None, as_json: Json = False) -> None:
    """Remove a study and its pods. Its stored results stay."""
    from seedpod import cluster

    output = cluster.delete(name, namespace=namespace, context=context)
    print_result(
        as_json, {"name": name, "output": output}, f"The study {name} is deleted. Its results stay in {output}"
    )


@app.command()
def manifests(
    study: StudyFile,
    backend: Annotated[BackendChoice | None, typer.Option(help=_BACKEND_HELP)] = None,
    image: Annotated[str | None, typer.Option(help="The operator's setting for the trainer image.")] = None,
    out: Out = None,
    settings: StudySettings = None,
    as_json: Json = False,
) -> None:
    """Print the workloads that the operator would create. It needs no cluster."""
    import json

    from seedpod import cluster
    from seedpod_core.spec.files import parse_assignments
    from seedpod_core.spec.printing import to_yaml

    items = cluster.manifests(
        study, backend and backend.value, image=image, out=out, settings=parse_assignments(settings or [])
    )
    items = json.loads(json.dumps(items))  # plain values, which are all that YAML can write
    text = to_yaml(items).rstrip("\n")
    print_result(as_json, {"apiVersion": "v1", "kind": "List", "items": items}, text)


def _print_check(check: "Check") -> None:
    print(f"{check.status:<8} {check.name}: {check.detail}")
    if check.fix:
        print(f"{'':<8} Fix: {check.fix}")
    sys.stdout.flush()


@app.command()
def doctor(
    study: Annotated[Path | None, STUDY_FILE_ARGUMENT] = None,
    out: Out = None,
    namespace: Namespace = None,
    context: Context = None,
    as_json: Json = False,
) -> None:
    """Check the cluster, the operator, your permissions and a study's output, and name each fix."""
    from seedpod import cluster

    on_check = None if as_json else _print_check
    checks = cluster.doctor(study, out=out, on_check=on_check, namespace=namespace, context=context)
    failed = [check for check in checks if check.status == "failed"]
    data = {"ok": not failed, "checks": [check.plain() for check in checks]}
    print_result(as_json, data, f"{len(failed)} of {len(checks)} checks failed." if failed else "No check failed.")
    raise typer.Exit(1 if failed else 0)
