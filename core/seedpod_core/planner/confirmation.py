"""Once the search is over, its winners train again on seeds that had no say in choosing them."""

from collections import defaultdict
from itertools import count, islice

from seedpod_core.planner.configurations import ComparisonGroup, Configuration
from seedpod_core.planner.entries import Confirming
from seedpod_core.planner.state import LedgerState
from seedpod_core.spec.search import ConfirmSpec

_FIRST_FRESH_SEED = 10_000  # beyond any count of seeds, so that raising `seeds` later cannot reach it


def confirm(state: LedgerState, confirmation: ConfirmSpec) -> list[Confirming]:
    """The fresh runs that the best of each task still lack."""
    arenas: dict[ComparisonGroup, list[Configuration]] = defaultdict(list)
    for configuration in state.configurations.values():
        if not configuration.stopped and configuration.scored(configuration.steps):
            arenas[configuration.comparison_group].append(configuration)
    entries = []
    for finalists in arenas.values():
        for winner in sorted(finalists, key=lambda one: one.standing(one.steps), reverse=True)[: confirmation.top]:
            used = {run.seed for run in winner.runs + winner.fresh_runs}
            unused = (seed for seed in count(_FIRST_FRESH_SEED) if seed not in used)
            if seeds := list(islice(unused, max(0, confirmation.seeds - len(winner.fresh_runs)))):
                entries.append(Confirming(name=winner.name, seeds=seeds))
    return entries
