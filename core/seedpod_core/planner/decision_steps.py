"""Decision steps: the training steps at which a search pauses its configurations to compare them.

Successive halving calls them rungs, and population-based training calls them rounds.
"""

from seedpod_core.spec.search import SearchSpec


def next_decision_step(search: SearchSpec | None, after: int, final_step: int) -> int:
    """The first decision step beyond `after`, or `final_step` if there is none before it."""
    if search and search.population:
        interval = search.population.interval_steps
        next_round = (after // interval + 1) * interval
        return min(next_round, final_step)
    if search and search.halving:
        rung = search.halving.grace_steps
        while rung <= after:
            rung *= search.halving.factor
        return min(rung, final_step)
    return final_step
