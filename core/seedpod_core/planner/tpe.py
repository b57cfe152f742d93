"""Optuna's tree-structured Parzen estimator (TPE). One trial is a configuration over all of its seeds.

Each suggestion comes from a new sampler that is given the scores so far, so it depends on the ledger alone.
Optuna is imported only when it is needed, to keep the operator small.
"""

from bisect import bisect_left
from heapq import nlargest
from typing import Any

from seedpod_core.planner.configurations import Configuration, RankKey, group_comparable
from seedpod_core.planner.decision_steps import next_decision_step
from seedpod_core.planner.space import Dimension, NumericRange, contains, value_key, without_unread
from seedpod_core.planner.state import LedgerState

_BEST_TRIALS = 25  # as many as TPE ever counts as good
_NEWEST_TRIALS = 250


def _percentile_ranks(state: LedgerState) -> dict[Configuration, float]:
    """For each configuration with a result, the fraction of its task's that it beats. TPE uses only the order.

    Under halving all are compared at the first rung, the one step that all of them reach.
    """
    rank_keys: dict[Configuration, RankKey] = {}
    for configuration in state.configurations.values():
        until = next_decision_step(state.spec.search, 0, configuration.steps)
        if configuration.has_reached(until):
            rank_keys[configuration] = configuration.rank_key_at(until)
    percentiles = {}
    for group in group_comparable(rank_keys):
        ordered = sorted(rank_keys[configuration] for configuration in group)
        for configuration in group:
            beaten = bisect_left(ordered, rank_keys[configuration])
            percentiles[configuration] = (beaten + 0.5) / len(ordered)
    return percentiles


def _trial_history(state: LedgerState, percentiles: dict[Configuration, float]) -> list[Configuration]:
    """The best and the newest configurations, in order. With all of a long search, a suggestion would take seconds."""
    configurations = list(state.configurations.values())
    best = set(nlargest(_BEST_TRIALS, percentiles, key=lambda configuration: percentiles[configuration]))
    older_best = [configuration for configuration in configurations[:-_NEWEST_TRIALS] if configuration in best]
    return older_best + configurations[-_NEWEST_TRIALS:]


def _distribution(dimension: Dimension) -> Any:
    from optuna import distributions

    if not isinstance(dimension, NumericRange):
        return distributions.CategoricalDistribution([value_key(value) for value in dimension])
    if dimension.integer:
        return distributions.IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return distributions.FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def _to_optuna(value: Any, dimension: Dimension) -> Any:
    """Optuna's categories cannot be lists or maps, so it gets the key of each."""
    return value if isinstance(dimension, NumericRange) else value_key(dimension[dimension.index(value)])


def _from_optuna(suggested: Any, dimension: Dimension) -> Any:
    if isinstance(dimension, NumericRange):
        return dimension.nearest(suggested)
    return next(value for value in dimension if value_key(value) == suggested)


def suggest(state: LedgerState, seed: int) -> dict[str, Any] | None:
    """The next values, or None while there are too few scores to learn from."""
    percentiles = _percentile_ranks(state)
    startup_trials = min(10, max(3, state.space.budget // 3))
    if len(percentiles) < startup_trials:
        return None
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    dimensions = state.space.dimensions
    distributions = {key: _distribution(dimension) for key, dimension in dimensions.items()}
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(n_startup_trials=0, seed=seed))
    for configuration in _trial_history(state, percentiles):
        # One from before a setting was searched may have a value of it that the search does not offer.
        values = {
            key: _to_optuna(value, dimensions[key])
            for key, value in configuration.parameters.items()
            if contains(dimensions[key], value)
        }
        # One that is still training counts as the worst, which keeps parallel suggestions apart.
        percentile = percentiles.get(configuration, 0.0)
        own_distributions = {key: distributions[key] for key in values}
        study.add_trial(optuna.trial.create_trial(params=values, distributions=own_distributions, value=percentile))
    suggested = study.ask(distributions).params
    return without_unread({key: _from_optuna(suggested[key], dimension) for key, dimension in dimensions.items()})
