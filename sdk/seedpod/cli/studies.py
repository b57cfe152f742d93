"""Commands for studies on this machine, and their reports."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from seedpod.cli.options import Json, StudyFile, print_result
from seedpod_core.errors import InputError, SeedpodError

if TYPE_CHECKING:
    from seedpod.reports import Results

app = typer.Typer()

_SET_HELP = "A key of the train block, or of the spec, such as seeds=5. May be repeated."
_REDO_HELP = "Train this run again from its start. The ledger and the report record it. May be repeated."
StudySettings = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help=_SET_HELP)]
Redo = Annotated[list[str] | None, typer.Option(metavar="RUN", help=_REDO_HELP)]


def _next_steps_text(results: "Results") -> str:
    """Where the report, the curves and the videos are, or the commands that make them."""
    url = results.studies[0].location
    lines = [f"Report: {url}/report.html", f"Curves: seedpod tensorboard {shlex.quote(url)}"]
    best = results.best_run
    if best and best.videos:
        lines.append(f"Videos: {url}/runs/*/renders/, the best in {best.videos[-1]}")
    elif best:
        lines.append(f"Videos: seedpod render {shlex.quote(url)}")
    return "\n".join(lines)


def _raise_if_runs_failed(results: "Results") -> None:
    from seedpod.reports.formatting import printable
    from seedpod.reports.records import required_runs

    runs = required_runs(results.configs)
    failed = [run for run in runs if run.phase == "failed"]
    if not failed:
        return
    first = failed[0]
    error_type = InputError if all(run.invalid for run in runs) else SeedpodError
    raise error_type(f"{len(failed)} of {len(runs)} runs failed. {first.name}: {printable(first.error or '')}")


@app.command()
def run(
    study: StudyFile,
    out: Annotated[
        str | None, typer.Option(metavar="PLACE", help="A folder or a bucket's URL, in place of the study's output.")
    ] = None,
    settings: StudySettings = None,
    redo: Redo = None,
    as_json: Json = False,
) -> None:
    """Run a study on this machine. The same command goes on where it stopped."""
    from seedpod.local.running import run_until_stopped
    from seedpod.progress.terminal import terminal_display
    from seedpod_core.spec.files import parse_assignments

    with terminal_display() as show:
        results, stopped_by = run_until_stopped(study, out, show, parse_assignments(settings or []), redo or ())
    data = {**results.plain(curves=False), "output": results.studies[0].location}
    if stopped_by:
        print_result(as_json, data | {"status": "interrupted"}, "Stopped. The same command goes on from here.")
        raise typer.Exit(128 + stopped_by)
    if as_json or results.best:
        print_result(as_json, data, f"{results.table()}\n\n{_next_steps_text(results)}")
    _raise_if_runs_failed(results)


@app.command()
def validate(study: StudyFile, settings: StudySettings = None, as_json: Json = False) -> None:
    """Check a study, and print it as it is understood, with defaults filled in."""
    from seedpod import local
    from seedpod.reports.formatting import counted
    from seedpod_core.spec.files import parse_assignments
    from seedpod_core.spec.printing import to_yaml

    understood = local.validate(study, settings=parse_assignments(settings or []))
    size = f"# {counted(understood['configurations'], 'configuration')}, {counted(understood['runs'], 'run')}"
    print_result(as_json, understood, f"{size}\n{to_yaml([understood['study']]).rstrip()}")
