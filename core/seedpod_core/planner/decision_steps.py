"""The steps at which a search judges its configurations: halving's rungs, or a population's rounds."""

from seedpod_core.spec.search import SearchSpec


def next_gate(search: SearchSpec | None, after: int, steps: int) -> int:
    """The first gate beyond `after`, or `steps` if there is none before the end."""
    if search and search.population:
        interval = search.population.interval_steps
        return min((after // interval + 1) * interval, steps)
    if search and search.halving:
        rung = search.halving.grace_steps
        while rung <= after:
            rung *= search.halving.factor
        return min(rung, steps)
    return steps
