"""From finished episodes to numbers."""

from collections.abc import Sequence
from statistics import fmean

from seedpod_core.errors import InputError
from seedpod_trainer.environments.batch import Episode


def scores(episodes: Sequence[Episode], objective: str) -> list[float]:
    """The objective of each episode."""
    lacking = [episode for episode in episodes if objective not in episode.numbers]
    if lacking:
        raise InputError(
            f"evaluation.objective: {len(lacking)} of {len(episodes)} episodes had no number {objective!r} in `info`. "
            f"Give it in every episode, or choose from: {', '.join(sorted(lacking[0].numbers))}."
        )
    return [episode.numbers[objective] for episode in episodes]


def means(episodes: Sequence[Episode], own: str, from_info: str) -> dict[str, float]:
    """Each number's mean over the episodes that have it. Returns and lengths get one prefix, the rest the other."""
    keys = dict.fromkeys(key for episode in episodes for key in episode.numbers)
    return {
        f"{own if key.partition('/')[0] in ('return', 'length') else from_info}/{key}": fmean(
            episode.numbers[key] for episode in episodes if key in episode.numbers
        )
        for key in keys
    }
