"""Scores and mean metrics of finished episodes."""

from collections.abc import Sequence
from statistics import fmean

from seedpod_core.errors import InputError
from seedpod_trainer.environments.batch import Episode


def scores(episodes: Sequence[Episode], objective: str) -> list[float]:
    """The objective of each episode. `info/return` names the `return` in `info`, which the episode's own hides."""
    values = []
    missing = []
    for episode in episodes:
        value = episode.numbers.get(objective, episode.info.get(objective.removeprefix("info/")))
        if value is None:
            missing.append(episode)
        else:
            values.append(value)
    if missing:
        raise InputError(
            f"evaluation.objective: {len(missing)} of {len(episodes)} episodes had no number {objective!r} in `info`. "
            f"Give it in every episode, or choose from: {', '.join(sorted(missing[0].numbers))}."
        )
    return values


def means(episodes: Sequence[Episode], own_prefix: str, info_prefix: str) -> dict[str, float]:
    """Each number's mean over the episodes that have it, named `PREFIX/KEY`.

    Returns and lengths get `own_prefix`, and the numbers from the environment's `info` get `info_prefix`.
    """
    values_by_tag: dict[str, list[float]] = {}
    for episode in episodes:
        for prefix, numbers in ((info_prefix, episode.info), (own_prefix, episode.totals)):
            for key, value in numbers.items():
                values_by_tag.setdefault(f"{prefix}/{key}", []).append(value)
    return {tag: fmean(values) for tag, values in values_by_tag.items()}
