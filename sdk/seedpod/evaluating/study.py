"""Plays every seed of a study under changed settings, and ranks the configurations under each."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from seedpod import runs
from seedpod.evaluating.results import Condition, StudyEvaluation, describe_settings
from seedpod.evaluating.sweeps import split_sweep
from seedpod.reports import ConfigResult, Results, RunResult, report
from seedpod.reports.formatting import format_score, printable
from seedpod.reports.ranking import rank
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.planner.configurations import ComparisonGroup
from seedpod_core.runs import RunStore
from seedpod_core.spec.base import number
from seedpod_core.spec.settings import with_settings
from seedpod_core.store import Location

Played = runs.Evaluation | SeedpodError
"""How one run fared under one combination of settings."""

_RUNS_BEFORE_GIVING_UP = 2  # one may be damaged, but when two refuse every setting, the fault is in the settings


def evaluate_study(
    output: Location,
    *,
    episodes: int | None = None,
    checkpoint: str | int = "latest",
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    trust_code: bool = False,
    on_progress: Callable[[str], None] = lambda line: None,
) -> StudyEvaluation:
    """Score each run that has a score in the study's report, under each combination of `settings`.

    `latest` is the checkpoint that earned that score, so that the seeds of an unfinished study are at equal steps.
    """
    trained = report(output)
    scored = [run for run in trained.runs if run.score is not None]
    if not scored:
        raise InputError(f"No run of {trained.studies[0].location} has a score yet. Try again when one has.")
    settings = {**(settings or {}), **runs.without_none(**{"evaluation.episodes": episodes})}
    fixed, combinations = split_sweep(settings, trained.configs)
    _check_settings(trained, [fixed | swept for swept in combinations], trust_code)

    played: list[dict[str, Played]] = [{} for _ in combinations]
    for count, run in enumerate(scored, start=1):
        own_checkpoint = run.step if checkpoint == "latest" and run.step is not None else checkpoint
        for swept, by_run in zip(combinations, played, strict=True):
            by_run[run.name] = _play(run, own_checkpoint, fixed | swept, seed, trust_code)
            on_progress(_progress_line(f"{count} of {len(scored)}: {run.name}", swept, by_run[run.name]))
        if count == _RUNS_BEFORE_GIVING_UP:
            _raise_if_all_are(InputError, played)
    _raise_if_all_are(SeedpodError, played)

    step = number(checkpoint)
    conditions = [
        _condition(trained, fixed, swept, by_run, step if isinstance(step, int) else None)
        for swept, by_run in zip(combinations, played, strict=True)
    ]
    return StudyEvaluation(trained, fixed, conditions, checkpoint, seed)


def _check_settings(trained: Results, all_settings: list[dict[str, Any]], trust_code: bool) -> None:
    """Refuse a bad key, or code that is not trusted, before anything is played."""
    from seedpod_trainer.evaluation.stored_run import playable_spec

    for config in trained.configs:
        if config.best_run and config.best_run.is_stored:
            store = RunStore(config.best_run.location)
            for settings in all_settings:
                playable_spec(store, trust_code, settings)


def _play(run: RunResult, checkpoint: str | int, settings: dict[str, Any], seed: int | None, trust: bool) -> Played:
    try:
        return runs.evaluate(run.location, checkpoint=checkpoint, settings=settings, seed=seed, trust_code=trust)
    except SeedpodError as error:  # a simulator may well break at the far end of a sweep
        return error


def _progress_line(run: str, swept: dict[str, Any], played: Played) -> str:
    result = "failed" if isinstance(played, SeedpodError) else format_score(played.score)
    return printable(f"{run}{', ' if swept else ''}{describe_settings(swept)}: {result}")


def _raise_if_all_are(error_type: type[SeedpodError], played: list[dict[str, Played]]) -> None:
    outcomes = [outcome for by_run in played for outcome in by_run.values()]
    errors = [outcome for outcome in outcomes if isinstance(outcome, error_type)]
    if len(errors) == len(outcomes):
        raise errors[0]


def _rescored_run(run: RunResult, steps: int, played: Played | None) -> RunResult:
    """A run that failed in training stays failed, and one that is yet to score stays without."""
    bare = replace(run, score=None, step=None, scores={}, curve=[], collapsed=False, notes={})
    if played is None:
        return bare
    if isinstance(played, SeedpodError):
        return replace(bare, phase="failed", error=str(played), invalid=isinstance(played, InputError))
    return replace(bare, scores={steps: played.score}, end_steps={steps: played.step})


def _rescored(
    config: ConfigResult, settings: dict[str, Any], played: dict[str, Played], step: int | None
) -> ConfigResult:
    train = with_settings(config.train, settings)
    group = ComparisonGroup(train["task"], train["evaluation"]["objective"], train["evaluation"]["goal"])
    steps = config.steps if step is None else step
    rescored_runs = [_rescored_run(run, steps, played.get(run.name)) for run in config.runs]
    return replace(config, train=train, comparison_group=group, runs=rescored_runs, best_beats=None, behind=False)


def _condition(
    trained: Results, fixed: dict[str, Any], swept: dict[str, Any], played: dict[str, Played], step: int | None
) -> Condition:
    configs = [_rescored(config, fixed | swept, played, step) for config in trained.configs]
    evaluations = {name: outcome for name, outcome in played.items() if isinstance(outcome, runs.Evaluation)}
    errors = {name: str(outcome) for name, outcome in played.items() if isinstance(outcome, SeedpodError)}
    return Condition(swept, Results(trained.studies, rank(configs)), evaluations, errors)
