"""Confirmation: once the search is over, its winners train again on fresh seeds, which played no part in it."""

from itertools import count, islice

from seedpod_core.planner.configurations import Configuration, group_comparable
from seedpod_core.planner.entries import Confirming
from seedpod_core.planner.state import LedgerState
from seedpod_core.spec.search import ConfirmSpec

_FIRST_FRESH_SEED = 10_000  # beyond any count of seeds, so that raising `seeds` later cannot reach it


def _missing_fresh_seeds(winner: Configuration, wanted: int) -> list[int]:
    used = {run.seed for run in winner.runs + winner.fresh_runs}
    unused = (seed for seed in count(_FIRST_FRESH_SEED) if seed not in used)
    missing = max(0, wanted - len(winner.fresh_runs))
    return list(islice(unused, missing))


def confirm_winners(state: LedgerState, confirmation: ConfirmSpec) -> list[Confirming]:
    """Entries for the fresh runs that the best configurations of each task still lack."""
    finalists = [
        configuration
        for configuration in state.configurations.values()
        if not configuration.stopped and configuration.has_score_at(configuration.steps)
    ]
    entries = []
    for group in group_comparable(finalists):
        ranked = sorted(group, key=lambda finalist: finalist.rank_key_at(finalist.steps), reverse=True)
        for winner in ranked[: confirmation.top]:
            seeds = _missing_fresh_seeds(winner, confirmation.seeds)
            if seeds:
                entries.append(Confirming(name=winner.name, seeds=seeds))
    return entries
