"""Commands for studies on this machine, and their reports."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seedpod.cli.options import Json, answer
from seedpod_core.errors import InputError, SeedpodError

if TYPE_CHECKING:
    from seedpod.reports import Results

app = typer.Typer()

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.yaml", help="A file that holds a Study.")]


def _where(results: "Results") -> str:
    url = results.studies[0].location
    lines = [f"Report: {url}/report.html", f"Curves: seedpod tensorboard {shlex.quote(url)}"]
    if (best := results.best_run) and best.videos:
        lines.append(f"Videos: {url}/runs/*/renders/, the best in {best.videos[-1]}")
    elif best:
        lines.append(f"Videos: seedpod render {shlex.quote(url)}")
    return "\n".join(lines)


def _raise_failures(results: "Results") -> None:
    from seedpod.reports.records import runs_that_count
    from seedpod.reports.words import printable

    runs = runs_that_count(results.configs)
    if failed := [run for run in runs if run.phase == "failed"]:
        message = f"{len(failed)} of {len(runs)} runs failed. {failed[0].name}: {printable(failed[0].error or '')}"
        raise (InputError if all(run.invalid for run in runs) else SeedpodError)(message)


@app.command()
def run(
    study: StudyFile,
    out: Annotated[
        str | None, typer.Option(metavar="PLACE", help="A folder or gs:// URL, in place of the study's output.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run a study on this machine. The same command goes on where it stopped."""
    from seedpod.local.running import sit
    from seedpod.progress.terminal import display

    with display() as on_progress:
        results, stopped_by = sit(study, out, on_progress)
    data = {**results.plain(curves=False), "output": results.studies[0].location}
    if stopped_by:
        answer(as_json, data | {"status": "interrupted"}, "Stopped. The same command goes on from here.")
        raise typer.Exit(128 + stopped_by)
    if as_json or results.best:
        answer(as_json, data, f"{results.table()}\n\n{_where(results)}")
    _raise_failures(results)


@app.command()
def validate(study: StudyFile, as_json: Json = False) -> None:
    """Check a study, and print it as it is understood, with defaults filled in."""
    import yaml

    from seedpod import local
    from seedpod.reports.words import counted

    understood = local.validate(study)
    size = f"# {counted(understood['configurations'], 'configuration')}, {counted(understood['runs'], 'run')}"
    answer(as_json, understood, f"{size}\n{yaml.safe_dump(understood['study'], sort_keys=False).rstrip()}")


@app.command()
def report(
    outputs: Annotated[
        list[str], typer.Argument(metavar="STUDY_OUTPUT...", help="Outputs of studies, or single runs, to compare.")
    ],
    to: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Write this .html, .json, .csv, .pdf or .svg. Repeat it for several. By default NAME-report.html.",
        ),
    ] = None,
    curves: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write each seed's curve as CSV.")] = None,
    as_json: Json = False,
) -> None:
    """Rank a study's configurations over their seeds, and write a page that works offline."""
    from seedpod import reports

    results = reports.report(*outputs)
    written = [path for file in to or [Path(f"{results.file_name}-report.html")] for path in results.save(file)]
    written += [results.save_curves(curves)] if curves else []
    files = list(map(str, written))
    answer(as_json, {**results.plain(curves=False), "files": files}, f"{results.table()}\n\nWrote {', '.join(files)}")
