"""Commands for one run."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from seedpod.cli.options import Checkpoint, EpisodeSeed, Json, RunOrStudy, Settings, Task, TrustCode, print_result
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.video_failures import VideosFailedError

app = typer.Typer()


@app.command()
def train(
    task: Task,
    out: Annotated[str, typer.Option(metavar="RUN", help="A folder, gs:// or s3:// URL. A run there is resumed.")],
    steps: Annotated[str | None, typer.Option(metavar="N", help="Steps to train for, such as 2M or 1e6.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="The random seed.")] = None,
    workers: Annotated[int | None, typer.Option(metavar="N", help="Simulator processes; 0 for a debugger.")] = None,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Train one run on this machine, or resume or extend it."""
    from seedpod import runs
    from seedpod_core.spec.files import parse_assignments
    from seedpod_trainer.system.streams import stdout_reserved

    changes = parse_assignments(settings or []) | runs.without_none(steps=steps, seed=seed, workers=workers)
    with stdout_reserved():
        result, signal = runs.train_until_stopped(task, out, changes)
    data = {"run": result.run, "status": result.status, "steps": result.steps, "score": result.score}
    data |= {"stepsPerSecond": result.steps_per_second, "resumedFrom": result.resumed_from}
    if signal:
        print_result(as_json, data, f"Stopped at step {result.steps:,}. The same command resumes.")
        raise typer.Exit(128 + signal)
    print_result(
        as_json, data, f"Score {result.score or 0:,.2f} after {result.steps:,} steps. The run is in {result.run}"
    )


def _evaluate_study(output: str, to: list[Path] | None, as_json: bool, options: dict[str, Any]) -> None:
    from seedpod.evaluating import evaluate_study
    from seedpod.evaluating.results import checked_path
    from seedpod_trainer.system.streams import stdout_reserved

    targets = [checked_path(target) for target in to or []]  # now, since playing takes long
    with stdout_reserved():
        result = evaluate_study(output, on_progress=lambda line: print(line, file=sys.stderr), **options)
    files = []
    try:
        for target in targets or [Path(f"{result.trained.file_name}-eval.svg")]:
            files.append(str(result.save(target)))
    finally:  # the scores are not lost with a file that cannot be written
        wrote = f"\n\nWrote {', '.join(files)}" if files else ""
        print_result(as_json, {**result.plain(), "files": files}, result.table() + wrote)
    if failed := sum(len(condition.errors) for condition in result.conditions):
        raise SeedpodError(f"{failed} of the evaluations failed. Each counts as a failed seed.")


@app.command("eval")
def evaluate(
    run: RunOrStudy,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="By default, as many as in training.")] = None,
    checkpoint: Checkpoint = "latest",
    settings: Settings = None,
    seed: EpisodeSeed = None,
    to: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="For a study, write this .json, .csv, .pdf, .svg or .png. Repeatable. By default NAME-eval.svg.",
        ),
    ] = None,
    gui: Annotated[bool, typer.Option("--gui", help="Show the episodes in a window.")] = False,
    trust_code: TrustCode = False,
    as_json: Json = False,
) -> None:
    """Score a run, or every seed of a study, over deterministic episodes. For a study, --set KEY=[A,B] is a sweep."""
    from seedpod import runs
    from seedpod_core.spec.files import parse_assignments
    from seedpod_core.study_output import StudyOutput
    from seedpod_trainer.system.streams import stdout_reserved

    options: dict[str, Any] = {"episodes": episodes, "checkpoint": checkpoint, "seed": seed, "trust_code": trust_code}
    options["settings"] = parse_assignments(settings or [])
    if not gui and StudyOutput(run).exists():
        return _evaluate_study(run, to, as_json, options)
    if to:
        raise InputError("--to: it writes the table or the figure of a study. For one run, use --json.")
    with stdout_reserved():
        result = runs.evaluate(run, gui=gui, **options)
    returns = result.returns
    spread = f"{min(returns):,.2f} to {max(returns):,.2f}"
    lines = [f"Mean return {result.mean:,.2f} over {len(returns)} episodes ({spread}) at step {result.step:,}"]
    if result.opponent:
        lines[0] += f", against the opponent {result.opponent}"
    lines += [f"{key}: {value:g}" for key, value in result.info.items()]
    print_result(as_json, asdict(result), "\n".join(lines))


@app.command()
def render(
    run: Annotated[str, typer.Argument(metavar="RUN|STUDY_OUTPUT", help="With --cluster, also a study's name.")],
    to: Annotated[str | None, typer.Option(metavar="FILE.mp4", help="By default, the run's renders folder.")] = None,
    checkpoint: Checkpoint = "latest",
    episodes: Annotated[int, typer.Option(metavar="N", help="Episodes in each video.")] = 1,
    settings: Settings = None,
    seed: EpisodeSeed = None,
    on_cluster: Annotated[bool, typer.Option("--cluster", help="Make the videos in a pod.")] = False,
    namespace: Annotated[str | None, typer.Option("--namespace", "-n", help="The namespace, with --cluster.")] = None,
    context: Annotated[str | None, typer.Option(help="The kubeconfig's context, with --cluster.")] = None,
    trust_code: TrustCode = False,
    as_json: Json = False,
) -> None:
    """Make a video of a run, or of each run of a study. It needs no display."""
    from seedpod import runs
    from seedpod_core.spec.files import parse_assignments
    from seedpod_trainer.system.streams import stdout_reserved

    options: dict[str, Any] = {"checkpoint": checkpoint, "episodes": episodes, "trust_code": trust_code}
    options |= runs.without_none(seed=seed, settings=parse_assignments(settings) if settings else None)
    if on_cluster and to:
        raise InputError("--to: a pod cannot write to this machine. Leave out --to or --cluster.")
    try:
        if on_cluster:
            from seedpod import cluster

            videos = cluster.render(run, namespace=namespace, context=context, **options)
        else:
            with stdout_reserved():
                videos = runs.render(run, to=to, **options)
    except VideosFailedError as error:
        if error.videos:
            print_result(as_json, {"videos": error.videos}, "\n".join(error.videos))
        raise
    print_result(as_json, {"videos": videos}, "\n".join(videos))


@app.command()
def presets(as_json: Json = False) -> None:
    """List the presets. With --json, with all their settings."""
    from seedpod_core.spec.presets import PRESETS, resolve

    specs = {name: resolve({"task": name}) for name in PRESETS}
    lines = [f"{name:<14}{spec.task:<26}{spec.steps:>12,} steps" for name, spec in specs.items()]
    print_result(as_json, {"presets": {name: spec.plain() for name, spec in specs.items()}}, "\n".join(lines))
