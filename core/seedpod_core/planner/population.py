"""Population-based training (Jaderberg et al. 2017), over configurations and not single runs.

At the end of each round, the weakest members are replaced by copies of the strongest with mutated settings.
Rounds are synchronous, because runs are compared only at equal steps.
"""

from random import Random
from typing import Any

from seedpod_core.planner.configurations import Configuration, best_first
from seedpod_core.planner.decision_steps import next_decision_step
from seedpod_core.planner.entries import Promoted, Proposed
from seedpod_core.planner.proposals import proposal
from seedpod_core.planner.space import Dimension, NumericRange, SearchSpace, choose, sample
from seedpod_core.planner.state import LedgerState
from seedpod_core.spec.search import PopulationSpec
from seedpod_core.spec.settings import kind_of

_LOG_STEP_FACTOR = 1.25
_LINEAR_STEP_FRACTION = 0.1  # of the width of the range


def replaced_each_round(size: int, population: PopulationSpec) -> int:
    """How many of `size` members a round replaces: at least one, and at most half."""
    wanted = max(1, int(size * population.fraction))
    return min(wanted, size // 2)


def _perturb(value: float, bounds: NumericRange, random: Random) -> float:
    """`value` moved one step up or down within `bounds`."""
    if bounds.log:
        higher = value * _LOG_STEP_FACTOR
        lower = value / _LOG_STEP_FACTOR
    else:
        step = _LINEAR_STEP_FRACTION * (bounds.high - bounds.low)
        higher = value + step
        lower = value - step
    if bounds.integer:
        higher = max(higher, value + 1)
        lower = min(lower, value - 1)
    options = [option for option in (bounds.nearest(higher), bounds.nearest(lower)) if option != value]
    return choose(options or [value], random)


def _mutate(value: Any, dimension: Dimension, population: PopulationSpec, random: Random) -> Any:
    """A value near `value`, or with the probability `population.resample`, any value of `dimension`."""
    if random.random() < population.resample:
        return sample(dimension, random)
    if isinstance(dimension, NumericRange):
        return _perturb(value, dimension, random)
    if all(isinstance(option, float) for option in dimension):
        # A list of floats stands for the range that it covers, on a log scale if that is a factor of ten or more.
        low, high = min(dimension), max(dimension)
        log_scale = low > 0 and high >= 10 * low
        return _perturb(value, NumericRange(low, high, log=log_scale, integer=False), random)
    position = dimension.index(value)
    neighbourhood = dimension[max(0, position - 1) : position + 2]
    return choose(neighbourhood, random)


def _mutated_parameters(
    parent: Configuration, space: SearchSpace, population: PopulationSpec, random: Random
) -> dict[str, Any]:
    """Only tunable settings change, because the copy must still fit its parent's checkpoint."""
    parameters = dict(parent.parameters)
    for key, value in parent.parameters.items():
        if kind_of(key) == "tunable":
            parameters[key] = _mutate(value, space.dimensions[key], population, random)
    return parameters


def evolve(state: LedgerState, population: PopulationSpec, seed: int) -> list[Promoted | Proposed]:
    """The promotions and replacements that end a round, or nothing until every member has finished it."""
    members = [member for member in state.configurations.values() if not member.stopped]
    final_step = members[0].steps
    round_start = max(member.promoted_past for member in members)
    round_end = next_decision_step(state.spec.search, round_start, final_step)
    if round_end >= final_step or not all(member.has_reached(round_end) for member in members):
        return []
    scored = best_first(members, round_end)
    if not scored:
        return []

    ranked = scored + [member for member in members if not member.has_score_at(round_end)]
    replaced_count = replaced_each_round(len(members), population)
    kept_count = len(members) - replaced_count
    strongest = scored[:replaced_count]

    entries: list[Promoted | Proposed] = [Promoted(name=member.name, step=round_end) for member in ranked[:kept_count]]
    for index, replaced in enumerate(ranked[kept_count:], start=len(state.configurations)):
        random = Random(f"{seed}:{index}")
        parent = choose(strongest, random)
        parameters = _mutated_parameters(parent, state.space, population, random)
        entries.append(proposal(state, index, parameters, parent=parent.name, step=round_end, replaces=replaced.name))
    return entries
