"""A trained policy as one file that needs no seedpod."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

from seedpod.exports.script import FIRST_LINE, as_script
from seedpod_core.errors import InputError
from seedpod_core.policy.actor import Actor
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.runs import RunStore
from seedpod_core.runs.policies import load_snapshot
from seedpod_core.store import Location
from seedpod_core.study_output import StudyOutput
from seedpod_core.writing import write_file

_FORMATS = (".py", ".npz", ".onnx")


def run_to_export(location: Location) -> RunStore:
    """The run there, or the best seed of the best configuration of the study there."""
    study = StudyOutput(location)
    if not study.exists():
        return RunStore(location)
    from seedpod.reports.results import report, sole_winner

    results = report(location)
    best_run = sole_winner(results).best_run
    assert best_run  # a winner has scores
    if results.status == "running":
        logging.getLogger("seedpod").warning("%s is not finished. %s is its best run so far.", study.url, best_run.name)
    return study.run(best_run.name)


def export(
    run: Location, to: str | os.PathLike[str], *, checkpoint: str | int = "latest", agent: str | None = None
) -> Path:
    """Write a run's policy, with its normaliser, clipping and memory, to the file `to`, and return its path.

    Given a study's output, it takes the best seed of the best configuration.
    The suffix picks the format: `.py` runs with NumPy alone, `.onnx` in any ONNX runtime, and `.npz` holds the bare
    arrays. `agent` keeps only that agent's policy, which ONNX needs where a run has several. It runs no stored code.
    """
    path = Path(to).expanduser()
    if path.suffix not in _FORMATS or "://" in str(to):
        raise InputError(f"--to: {to} must be a local file that ends in .py (NumPy alone), .onnx or .npz.")
    store = run_to_export(run)
    train = store.record().train
    snapshot = load_snapshot(store, checkpoint)
    if agent is not None:
        snapshot = _keep_only_agent(snapshot, agent)
    scored_with = train.environment.wrappers if train.evaluation.wrappers is None else train.evaluation.wrappers
    wrappers = [wrapper.name for wrapper in scored_with]
    if path.suffix == ".onnx":
        as_onnx = _import_onnx_writer()
        data = as_onnx(_sole_actor(snapshot), {"task": train.task, "step": str(snapshot.step)})
    elif path.suffix == ".py":
        _refuse_to_replace_source(path)
        data = as_script(snapshot, train.task, wrappers).encode()
    else:
        data = snapshot.to_bytes()
    write_file(path, data)
    if wrappers:
        logging.getLogger("seedpod").warning(
            "The export leaves out the run's wrappers: %s. It takes observations as they give them, and its actions "
            "have yet to pass through them.",
            ", ".join(wrappers),
        )
    return path


def _keep_only_agent(snapshot: Snapshot, agent: str) -> Snapshot:
    if agent not in snapshot.agents:
        raise InputError(f"--agent: the run has no agent {agent!r}. Its agents: {', '.join(snapshot.agents)}.")
    policy = snapshot.agents[agent]
    return Snapshot(snapshot.step, {policy: snapshot.actors[policy]}, {agent: policy})


def _sole_actor(snapshot: Snapshot) -> Actor:
    if len(snapshot.actors) > 1:
        agents = ", ".join(snapshot.agents)
        raise InputError(f"--agent: an ONNX file holds one policy, and the run has several. Name one of: {agents}.")
    return next(iter(snapshot.actors.values()))


def _import_onnx_writer() -> Callable[[Actor, dict[str, str]], bytes]:
    try:
        from seedpod.exports.onnx_policy import as_onnx
    except ModuleNotFoundError as error:
        if error.name != "onnx":
            raise
        raise InputError("--to: writing ONNX needs an extra. Install it with: pip install 'seedpod[onnx]'") from None
    return as_onnx


def _refuse_to_replace_source(path: Path) -> None:
    """A .py file may well be the user's own, so only an earlier export is replaced."""
    try:
        is_users_file = path.is_file() and not FIRST_LINE.startswith(path.read_bytes()[: len(FIRST_LINE)])
    except OSError:
        is_users_file = True
    if is_users_file:
        raise InputError(f"--to: {path} exists, and is not an exported policy. Choose another name.")
