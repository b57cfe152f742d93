"""Commands for before and after training: check a task, export a policy, record its episodes."""

from dataclasses import asdict
from typing import Annotated

import typer

from seedpod.cli.options import Checkpoint, Json, Run, RunOrStudy, Settings, Task, TrustCode, print_result

app = typer.Typer()


@app.command()
def check(task: Task, settings: Settings = None, as_json: Json = False) -> None:
    """Test whether an environment is fit to train: spaces, seeding, two instances, speed and rendering."""
    from seedpod import checking
    from seedpod_core.spec.files import parse_assignments

    fitness = checking.check(task, settings=parse_assignments(settings or []))
    print_result(as_json, fitness.plain(), str(fitness))
    if not fitness.fit:
        raise typer.Exit(1)


@app.command()
def export(
    run: RunOrStudy,
    to: Annotated[str, typer.Option(metavar="FILE", help="FILE.py runs with NumPy alone. Or FILE.onnx, FILE.npz.")],
    checkpoint: Checkpoint = "latest",
    agent: Annotated[str | None, typer.Option(help="Export only this agent's policy.")] = None,
    as_json: Json = False,
) -> None:
    """Write the policy of a run, or of a study's best run, as one file that needs no seedpod."""
    from seedpod import exports

    store = exports.run_to_export(run)
    path = exports.export(store.files, to, checkpoint=checkpoint, agent=agent)
    size = path.stat().st_size
    data = {"file": str(path), "bytes": size, "run": store.url}
    print_result(as_json, data, f"Wrote {path} ({size / 1000:,.0f} kB), the policy of {store.url}")


@app.command()
def record(
    run: Run,
    to: Annotated[str, typer.Option(metavar="FOLDER", help="A new folder for the dataset.")],
    episodes: Annotated[int, typer.Option(metavar="N", help="Episodes to play.")] = 50,
    checkpoint: Checkpoint = "latest",
    trust_code: TrustCode = False,
    as_json: Json = False,
) -> None:
    """Store a policy's episodes as a Minari dataset, for demonstrations.data."""
    from seedpod import recording
    from seedpod_trainer.system.streams import stdout_reserved

    with stdout_reserved():
        result = recording.record(run, to, episodes=episodes, checkpoint=checkpoint, trust_code=trust_code)
    contents = f"{result.episodes:,} episodes ({result.steps:,} steps, mean return {result.mean:,.2f})"
    print_result(as_json, asdict(result), f"Wrote {contents} to {result.folder}")
