"""One run: train it, evaluate it, render it, and load its policy."""

import logging
import os
import signal
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.fine_tuning import with_inherited
from seedpod_core.orders import SegmentOrder
from seedpod_core.policy.trained_policy import Policy
from seedpod_core.runs import RunStore
from seedpod_core.runs.policies import load_snapshot, read_snapshot
from seedpod_core.spec.files import load_train_block
from seedpod_core.spec.nesting import check_settings_depth
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import merge, with_settings
from seedpod_core.spec.train import TrainSpec
from seedpod_core.store import Location, open_store
from seedpod_core.video_failures import VideosFailedError, VideosRefusedError, describe_failed_videos

Task = str | os.PathLike[str]


@dataclass(frozen=True)
class TrainResult:
    """How `train` ended. `score` is that of the final checkpoint, and `resumed_from` is 0 for a new run."""

    run: str
    status: Literal["complete", "interrupted"]
    steps: int
    score: float | None
    steps_per_second: float
    resumed_from: int


@dataclass(frozen=True)
class Evaluation:
    """Deterministic episodes of the checkpoint at `step`. `mean` is the mean return, `score` the mean objective."""

    mean: float
    returns: list[float]
    step: int
    score: float
    info: dict[str, float]
    """The mean of each number that the episodes gave in `info`."""
    opponent: str | None = None
    """Who played the other sides of a turn-based game. `info` then has the shares of `win`, `draw` and `loss`."""
    episodes: list[dict[str, Any]] = field(default_factory=list, repr=False)
    """Each episode's `seed`, `return`, `length` and `info`."""


def _check_task(spec: TrainSpec) -> None:
    from seedpod_trainer.tasks.catalog import check_task

    check_task(spec.task)


def train_block(task: Task, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """What the user said of a run: a task's name or file, with `settings` on top. Presets are not yet applied."""
    check_settings_depth(settings or {})
    name = os.fspath(task)
    is_file = not isinstance(task, str) or name.lower().endswith((".yaml", ".yml", ".json"))
    return with_settings(load_train_block(name, _check_task) if is_file else {"task": name}, settings or {})


def _spec_for(store: RunStore, block: dict[str, Any]) -> TrainSpec:
    """The full spec. For a run that exists, its stored settings take the place of today's preset and defaults."""
    requested = TrainSpec.parse(block).given()
    if store.exists():
        stored = store.record().train
        if stored.task == resolve({"task": requested["task"]}).task:
            return resolve(merge(stored.plain(), requested) | {"task": stored.task})
    return resolve(with_inherited(requested))


def train_until_stopped(task: Task, out: Location, settings: Mapping[str, Any]) -> tuple[TrainResult, int | None]:
    """The result, and the signal that stopped the run, if one did."""
    from seedpod_trainer.run.signals import stop_on_signals

    with stop_on_signals() as stop:
        from seedpod_trainer.reporting.display import terminal_display
        from seedpod_trainer.run.segment import Segment

        store = RunStore(out)
        spec = _spec_for(store, train_block(task, settings))
        code = store.record().code if store.exists() else None
        order = SegmentOrder(output=store.url, train=spec, until=spec.steps, code=code)
        with terminal_display(live=spec.workers != 0) as display:  # a bar would draw over the debugger
            segment = Segment(order, stop, display)
            outcome = segment.run()
    complete = outcome.status == "complete"
    status: Literal["complete", "interrupted"] = "complete" if complete else "interrupted"
    result = TrainResult(store.url, status, outcome.step, outcome.score, segment.steps_per_second, segment.resumed_from)
    return result, None if complete else stop.signal


def without_none(**values: Any) -> dict[str, Any]:
    """The options that were not left out."""
    return {key: value for key, value in values.items() if value is not None}


def train(
    task: Task,
    out: Location,
    *,
    steps: int | float | str | None = None,
    seed: int | None = None,
    workers: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> TrainResult:
    """Train one run on this machine, or resume or extend the one at `out`.

    `task` is a preset, a Gymnasium id, `module:Callable`, `module:EnvId` or a YAML file with a `train` block.
    `settings` holds keys of that block, as in `{"ppo.learning_rate": 1e-4}`. Ctrl-C and SIGTERM save a checkpoint,
    and then take their usual course.
    """
    settings = {**(settings or {}), **without_none(steps=steps, seed=seed, workers=workers)}
    result, stop_signal = train_until_stopped(task, out, settings)
    if stop_signal:
        signal.raise_signal(stop_signal)
    return result


def _check_episode_seed(seed: int | None) -> None:
    if seed is not None and not (isinstance(seed, Integral) and 0 <= seed < 2**31):
        raise InputError(f"--seed: give a whole number from 0 to {2**31 - 1}, not {seed!r}.")


def evaluate(
    run: Location,
    *,
    episodes: int | None = None,
    checkpoint: str | int = "latest",
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    gui: bool = False,
    trust_code: bool = False,
) -> Evaluation:
    """`seedpod.evaluate`, for one run."""
    from seedpod_trainer.collection.workers.pool import evaluation_seeds
    from seedpod_trainer.evaluation import evaluate as evaluation
    from seedpod_trainer.evaluation import scoring
    from seedpod_trainer.evaluation.stored_run import playable

    _check_episode_seed(seed)
    settings = {**(settings or {}), **without_none(**{"evaluation.episodes": episodes})}
    with playable(RunStore(run), checkpoint, trust_code, settings) as (spec, snapshot):
        play = evaluation.evaluate_in_window if gui else evaluation.evaluate
        played = play(spec, snapshot, seed)
    returns = scoring.scores(played, "return")
    score = fmean(scoring.scores(played, spec.evaluation.objective))
    means = scoring.means(played, "episode", "info").items()
    info = {key.removeprefix("info/"): value for key, value in means if key.startswith("info/")}
    each_episode = [
        {"seed": episode_seed, **episode.totals, "info": episode.info}
        for episode_seed, episode in zip(evaluation_seeds(len(played), seed), played, strict=True)
    ]
    return Evaluation(fmean(returns), returns, snapshot.step, score, info, played[0].opponent, each_episode)


def _can_render(store: RunStore) -> bool:
    """Whether a study's run has a checkpoint. One that has lost them gets a warning, and stops no other's video."""
    try:
        store.check_nothing_is_lost()
    except InputError as error:
        logging.getLogger("seedpod").warning("%s", error)
        return False
    return bool(store.checkpoints())


def _stores_at(location: Location) -> list[RunStore]:
    """The run there, or the runs of the study there that have a checkpoint."""
    from seedpod_core.study_output import StudyOutput

    study = StudyOutput(location)
    if not study.exists():
        store = RunStore(location)
        store.first_record()  # raises an error that says why it is not a run
        return [store]
    stores = [store for store in map(study.run, study.run_names()) if _can_render(store)]
    if not stores:
        raise InputError(f"no run of {open_store(location).url} has a checkpoint yet. Try again when one has.")
    return stores


def render(
    run: Location,
    *,
    to: str | os.PathLike[str] | None = None,
    checkpoint: str | int = "latest",
    episodes: int = 1,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    trust_code: bool = False,
) -> list[str]:
    """Make an MP4 of a run, or of each run of a study's output, and return where the videos are.

    They go into each run's `renders` folder, or to the file `to`. For a study, each run's name is added to its stem.
    `settings` and `seed` are those of `evaluate`. With either, a stored video goes into `renders/changed`.
    If some of a study's videos fail, the others are still made, and the error lists them in its `videos`.
    """
    from seedpod_trainer.evaluation import rendering
    from seedpod_trainer.run.signals import cleaning_up_on_sigterm

    if episodes < 1:
        raise InputError(f"episodes: {episodes} is too few. Give 1 or more.")
    _check_episode_seed(seed)
    file = Path(to).expanduser().absolute() if to else None
    if file and (file.suffix.lower() != ".mp4" or not file.parent.is_dir()):
        raise InputError(f"--to: {file} must end in .mp4, and lie in a folder that exists.")
    stores = _stores_at(run)
    videos = []
    errors = {}
    with cleaning_up_on_sigterm():
        for store in stores:
            name = store.url.rpartition("/")[2]
            target = file.with_stem(f"{file.stem}-{name}") if file and len(stores) > 1 else file
            try:
                videos.append(
                    rendering.render(
                        store, checkpoint, episodes, trust_code, target, lambda: None, seed=seed, settings=settings
                    )
                )
            except Exception as error:
                if len(stores) == 1:
                    raise
                errors[name] = rendering.as_video_error(error)
    if errors:
        raise _videos_error(errors, videos)
    return videos


def _videos_error(errors: Mapping[str, SeedpodError], videos: list[str]) -> VideosFailedError:
    """One error for several runs. It gives each cause once, with the runs that it holds for."""
    runs_by_cause: dict[str, list[str]] = {}
    for run, error in errors.items():
        runs_by_cause.setdefault(str(error), []).append(run)
    causes = [describe_failed_videos(dict.fromkeys(runs, cause)) for cause, runs in runs_by_cause.items()]
    is_bad_input = all(isinstance(error, InputError) for error in errors.values())
    error_type = VideosRefusedError if is_bad_input else VideosFailedError
    return error_type("\n".join(causes), videos)


def load_policy(run: Location, checkpoint: str | int = "latest") -> Policy:
    """The deterministic policy of a run, or of an exported `.npz` file.

    It needs NumPy alone, and executes nothing that the run names or carries.
    """
    if isinstance(run, str | os.PathLike) and (file := Path(run).expanduser()).is_file():
        return Policy(read_snapshot(file.read_bytes(), str(file)))
    return Policy(load_snapshot(RunStore(run), checkpoint))
