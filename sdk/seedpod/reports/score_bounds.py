"""The lowest and highest score that is possible, so that no interval reaches beyond them."""

import math
from collections import defaultdict

from seedpod.reports.records import ConfigResult
from seedpod.reports.scoring_environment import scoring_settings
from seedpod_core.planner.checks import TIME_LIMIT_KEY
from seedpod_core.statistics import UNBOUNDED, Bounds, apparent_bounds

# Gymnasium's tasks whose return counts the steps of an episode, upwards or downwards.
_REWARD_PER_STEP = {"CartPole-v0": 1, "CartPole-v1": 1, "Acrobot-v1": -1, "MountainCar-v0": -1}


def _time_limit(config: ConfigResult) -> float:
    """The configuration's own limit, else the one in Gymnasium's registry. Looking there imports no user's code."""
    own_limit = scoring_settings(config).get(TIME_LIMIT_KEY)
    if own_limit:
        return float(own_limit)
    import gymnasium

    registered = gymnasium.registry.get(config.comparison_group.task)
    if registered is None or registered.max_episode_steps is None:
        return math.inf
    return float(registered.max_episode_steps)


def _known_bounds(config: ConfigResult) -> Bounds:
    task, objective, _ = config.comparison_group
    if objective == "length":
        return 1.0, _time_limit(config)
    if objective == "return" and task in _REWARD_PER_STEP:
        longest_return = _REWARD_PER_STEP[task] * _time_limit(config)
        return min(0.0, longest_return), max(0.0, longest_return)
    return UNBOUNDED


def score_bounds(configs: list[ConfigResult]) -> Bounds:
    """The bounds for configurations that are scored in the same environment: those known, and those that it shows."""
    scores_by_seed: dict[int, list[float]] = defaultdict(list)
    for config in configs:
        for run in config.runs:
            evaluations = [point.score for point in run.curve]
            segment_scores = [score for score in run.scores.values() if score is not None]
            scores_by_seed[run.seed] += evaluations + [score for score in segment_scores if score not in evaluations]
    seen = [score for scores in scores_by_seed.values() for score in scores]
    low, high = apparent_bounds(list(scores_by_seed.values()))
    known_low, known_high = _known_bounds(configs[0])
    if all(known_low <= score <= known_high for score in seen):  # a wrapper or an argument can change what is known
        return max(low, known_low), min(high, known_high)
    return low, high
