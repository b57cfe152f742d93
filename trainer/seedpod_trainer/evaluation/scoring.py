"""Scores and mean metrics of finished episodes."""

from collections.abc import Sequence
from statistics import fmean

from seedpod_core.errors import InputError
from seedpod_trainer.environments.batch import Episode


def scores(episodes: Sequence[Episode], objective: str) -> list[float]:
    """The objective of each episode."""
    missing = [episode for episode in episodes if objective not in episode.numbers]
    if missing:
        raise InputError(
            f"evaluation.objective: {len(missing)} of {len(episodes)} episodes had no number {objective!r} in `info`. "
            f"Give it in every episode, or choose from: {', '.join(sorted(missing[0].numbers))}."
        )
    return [episode.numbers[objective] for episode in episodes]


def means(episodes: Sequence[Episode], own_prefix: str, info_prefix: str) -> dict[str, float]:
    """Each number's mean over the episodes that have it, named `PREFIX/KEY`.

    Returns and lengths get `own_prefix`, and the numbers from the environment's `info` get `info_prefix`.
    """
    values_by_key: dict[str, list[float]] = {}
    for episode in episodes:
        for key, value in episode.numbers.items():
            values_by_key.setdefault(key, []).append(value)
    metrics = {}
    for key, values in values_by_key.items():
        is_own = key.partition("/")[0] in ("return", "length")  # `return/POLICY` too
        prefix = own_prefix if is_own else info_prefix
        metrics[f"{prefix}/{key}"] = fmean(values)
    return metrics
