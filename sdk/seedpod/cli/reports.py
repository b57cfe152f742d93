"""Commands that read stored outputs: report on them, and list them."""

import gc
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from seedpod.cli.options import Json, print_result
from seedpod_core.errors import InputError

app = typer.Typer()


def _parse_scales(assignments: list[str]) -> dict[str, tuple[float, float]]:
    scales = {}
    for assignment in assignments:
        task, _, scores = assignment.rpartition("=")
        try:
            zero, one = map(float, scores.strip("[] ").split(","))
        except ValueError:
            raise InputError(f"--normalize {assignment}: write TASK=ZERO,ONE, as in CartPole-v1=20,500.") from None
        scales[task] = (zero, one)
    return scales


@app.command()
def report(
    outputs: Annotated[
        list[str], typer.Argument(metavar="STUDY_OUTPUT...", help="Outputs of studies, or single runs, to compare.")
    ],
    to: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Write this .html, .json, .csv, .pdf or .svg, or the best run's settings as .yaml. Repeat it for "
            "several. By default NAME-report.html.",
        ),
    ] = None,
    curves: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write each seed's curve as CSV.")] = None,
    metrics: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write every stored metric as CSV.")] = None,
    objective: Annotated[
        str | None, typer.Option(metavar="NAME", help="Rank by this stored metric, such as length or train/return.")
    ] = None,
    goal: Annotated[
        str | None, typer.Option(metavar="maximize|minimize", help="Which way to rank --objective.")
    ] = None,
    normalize: Annotated[
        list[str] | None,
        typer.Option(metavar="TASK=ZERO,ONE", help="Over several tasks, the scores that count as 0 and 1. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Rank a study's configurations over their seeds, and write a page that works offline."""
    gc.set_threshold(100_000)  # a large study is millions of objects that stay, so looking for cycles often is wasted
    from seedpod import reports

    results = reports.report(*outputs, objective=objective, goal=goal, normalize=_parse_scales(normalize or []))
    targets = to or [Path(f"{results.file_name}-report.html")]
    written = [path for target in targets for path in results.save(target)]
    if curves:
        written.append(results.save_curves(curves))
    if metrics:
        written.append(results.save_metrics(metrics))
    files = list(map(str, written))
    print_result(
        as_json, {**results.plain(curves=False), "files": files}, f"{results.table()}\n\nWrote {', '.join(files)}"
    )


@app.command("list")
def list_outputs(
    folder: Annotated[str, typer.Argument(help="A folder or URL. For a study's output, its runs too.")] = "runs",
    as_json: Json = False,
) -> None:
    """Show the runs and studies in a folder."""
    from seedpod.reports import listing

    outputs = listing.list_outputs(folder)
    text = listing.outputs_table(outputs) if outputs else f"There are no runs or studies in {folder}."
    print_result(as_json, {"outputs": [asdict(output) for output in outputs]}, text)
