"""Asynchronous successive halving (Li et al. 2020), over configurations and not single runs.

A configuration pauses at a rung. The planner asks here only when a place is free and nothing else can use it, so
no place waits for a straggler, and yet each promotion is made on as many scores as can be had.
"""

from collections import defaultdict

from seedpod_core.planner.configurations import ComparisonGroup, Configuration
from seedpod_core.planner.decision_steps import next_gate
from seedpod_core.planner.entries import Promoted, Stopped
from seedpod_core.planner.state import LedgerState
from seedpod_core.spec.search import HalvingSpec


def _judge(rung: int, entrants: list[Configuration], factor: int) -> list[Promoted | Stopped]:
    """`entrants` are all that have reached `rung` or still may."""
    judged = [one for one in entrants if one.stopped or one.passed >= rung or one.arrived(rung)]
    ranked = sorted((one for one in judged if one.scored(rung)), key=lambda one: one.standing(rung), reverse=True)
    closed = len(judged) == len(entrants)
    places = max(len(ranked) // factor, 1 if closed else 0)
    waiting = [(rank, one) for rank, one in enumerate(ranked) if not one.stopped and one.passed < rung]
    if not closed:
        return [Promoted(name=one.name, step=rung) for rank, one in waiting[:1] if rank < places]
    return [Promoted(name=one.name, step=rung) if rank < places else Stopped(name=one.name) for rank, one in waiting]


def halve(state: LedgerState, halving: HalvingSpec) -> list[Promoted | Stopped]:
    """The verdicts at the lowest rung that has any. Each task has its own ladder."""
    arenas: dict[ComparisonGroup, list[Configuration]] = defaultdict(list)
    for configuration in state.configurations.values():
        arenas[configuration.comparison_group].append(configuration)
    for entrants in arenas.values():
        rung, steps = 0, max(one.steps for one in entrants)
        while (rung := next_gate(state.spec.search, rung, steps)) < steps:
            if verdicts := _judge(rung, entrants, halving.factor):
                return verdicts
            entrants = [one for one in entrants if one.passed >= rung or not one.stopped]
    return []
