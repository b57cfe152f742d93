"""Population-based training (Jaderberg et al. 2017), over configurations and not single runs.

Rounds are synchronous, because runs are compared only at equal steps.
"""

from random import Random
from typing import Any

from seedpod_core.planner.decision_steps import next_gate
from seedpod_core.planner.entries import Promoted, Proposed
from seedpod_core.planner.proposals import proposal
from seedpod_core.planner.space import Dimension, Span, draw, pick
from seedpod_core.planner.state import LedgerState
from seedpod_core.spec.search import PopulationSpec
from seedpod_core.spec.settings import kind_of

_LOG_FACTOR = 1.25
_LINEAR_SHARE = 0.1


def replaced_each_round(size: int, population: PopulationSpec) -> int:
    """How many of `size` configurations give way in a round."""
    return min(max(1, int(size * population.fraction)), size // 2)


def _nudged(value: float, span: Span, random: Random) -> float:
    if span.log:
        options = [value * _LOG_FACTOR, value / _LOG_FACTOR]
    else:
        options = [value + sign * _LINEAR_SHARE * (span.high - span.low) for sign in (1, -1)]
    if span.integer:
        options = [max(options[0], value + 1), min(options[1], value - 1)]
    return pick([option for option in map(span.fit, options) if option != value] or [value], random)


def _changed(value: Any, dimension: Dimension, population: PopulationSpec, random: Random) -> Any:
    if random.random() < population.resample:
        return draw(dimension, random)
    if isinstance(dimension, Span):
        return _nudged(value, dimension, random)
    if all(isinstance(option, float) for option in dimension):
        low, high = min(dimension), max(dimension)
        return _nudged(value, Span(low, high, log=0 < 10 * low <= high, integer=False), random)
    position = dimension.index(value)
    return pick(dimension[max(0, position - 1) : position + 2], random)


def evolve(state: LedgerState, population: PopulationSpec, seed: int) -> list[Promoted | Proposed]:
    """Once all members have reached a round: the weakest give way to changed copies of the strongest."""
    members = [one for one in state.configurations.values() if not one.stopped]
    steps = members[0].steps
    gate = next_gate(state.spec.search, max(one.passed for one in members), steps)
    if gate >= steps or not all(one.arrived(gate) for one in members):
        return []
    ranked = sorted((one for one in members if one.scored(gate)), key=lambda one: one.standing(gate), reverse=True)
    if not ranked:
        return []
    count = replaced_each_round(len(members), population)
    ranked += [one for one in members if not one.scored(gate)]
    kept, weak = ranked[: len(ranked) - count], ranked[len(ranked) - count :]
    strong = [one for one in kept[:count] if one.scored(gate)]
    entries: list[Promoted | Proposed] = [Promoted(name=one.name, step=gate) for one in kept]
    for index, loser in enumerate(weak, start=len(state.configurations)):
        random = Random(f"{seed}:{index}")
        parent = pick(strong, random)
        parameters = {
            key: _changed(value, state.space.dimensions[key], population, random)
            if kind_of(key) == "tunable"
            else value
            for key, value in parent.parameters.items()
        }
        entries.append(proposal(state, index, parameters, parent=parent.name, step=gate, replaces=loser.name))
    return entries
