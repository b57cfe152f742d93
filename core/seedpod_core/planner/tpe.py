"""Optuna's tree-structured Parzen estimator. One trial is a configuration over all of its seeds.

Each suggestion tells a new sampler the scores so far, so it depends on the ledger and on nothing else.
"""

from bisect import bisect_left
from collections import defaultdict
from heapq import nlargest
from typing import Any

from seedpod_core.planner.configurations import ComparisonGroup, Configuration
from seedpod_core.planner.decision_steps import next_gate
from seedpod_core.planner.space import Dimension, Span, identity
from seedpod_core.planner.state import LedgerState

_BEST = 25  # as many as TPE ever counts as good
_NEWEST = 250


def _shares(state: LedgerState) -> dict[Configuration, float]:
    """For each judged configuration, the share of its task's others that it beats. TPE uses only the order.

    Under halving all are judged at the first rung, the one step that all of them reach.
    """
    arenas: dict[ComparisonGroup, dict[Configuration, tuple[float, float]]] = defaultdict(dict)
    for configuration in state.configurations.values():
        until = next_gate(state.spec.search, 0, configuration.steps)
        if configuration.arrived(until):
            arenas[configuration.comparison_group][configuration] = configuration.standing(until)
    shares: dict[Configuration, float] = {}
    for standings in arenas.values():
        ordered = sorted(standings.values())
        shares |= {one: (bisect_left(ordered, key) + 0.5) / len(ordered) for one, key in standings.items()}
    return shares


def _told(state: LedgerState, shares: dict[Configuration, float]) -> list[Configuration]:
    """The best and the newest, in order. Telling all of a long search would make each suggestion take seconds."""
    best, everyone = set(nlargest(_BEST, shares, key=shares.__getitem__)), list(state.configurations.values())
    return [one for one in everyone[:-_NEWEST] if one in best] + everyone[-_NEWEST:]


def _distribution(dimension: Dimension) -> Any:
    from optuna import distributions

    if not isinstance(dimension, Span):
        return distributions.CategoricalDistribution([identity(value) for value in dimension])
    if dimension.integer:
        return distributions.IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return distributions.FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def suggest(state: LedgerState, seed: int) -> dict[str, Any] | None:
    """The next values, or None while there are too few scores to learn from."""
    shares, dimensions = _shares(state), state.space.dimensions
    if len(shares) < min(10, max(3, state.space.budget // 3)):
        return None
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    distributions = {key: _distribution(dimension) for key, dimension in dimensions.items()}
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(n_startup_trials=0, seed=seed))
    for configuration in _told(state, shares):
        values = {
            key: value if isinstance(dimensions[key], Span) else identity(value)
            for key, value in configuration.parameters.items()
        }
        # One that is still training counts as the worst, which keeps parallel suggestions apart.
        share = shares.get(configuration, 0.0)
        study.add_trial(optuna.trial.create_trial(params=values, distributions=distributions, value=share))
    asked = study.ask(distributions).params
    return {
        key: dimension.fit(asked[key])
        if isinstance(dimension, Span)
        else next(value for value in dimension if identity(value) == asked[key])
        for key, dimension in dimensions.items()
    }
