"""Asynchronous successive halving (Li et al. 2020), over configurations and not single runs.

A configuration pauses at each rung, and only the best 1/factor of those at a rung train on. The planner asks here
only when there is room for a job and nothing else can use it. So no capacity waits for a straggler, and yet each
promotion rests on as many scores as possible.
"""

from seedpod_core.planner.configurations import Configuration, best_first, group_comparable
from seedpod_core.planner.decision_steps import next_decision_step
from seedpod_core.planner.entries import Promoted, Stopped
from seedpod_core.planner.state import LedgerState
from seedpod_core.spec.search import HalvingSpec


def _decide_at_rung(rung: int, candidates: list[Configuration], factor: int) -> list[Promoted | Stopped]:
    """Promote and stop configurations that are paused at `rung`. `candidates` have reached it or still may.

    A stopped candidate therefore stopped at this rung or later, and still counts among those that reached it.
    """
    at_rung = [
        candidate
        for candidate in candidates
        if candidate.stopped or candidate.promoted_past >= rung or candidate.has_reached(rung)
    ]
    ranked = best_first(at_rung, rung)
    paused = [candidate for candidate in ranked if not candidate.stopped and candidate.promoted_past < rung]
    quota = len(ranked) // factor

    if len(at_rung) < len(candidates):
        # More scores are coming, so stop nothing, and promote only enough to use the free capacity.
        if paused and paused[0] in ranked[:quota]:
            return [Promoted(name=paused[0].name, step=rung)]
        return []

    winners = set(ranked[: max(quota, 1)])
    return [
        Promoted(name=candidate.name, step=rung) if candidate in winners else Stopped(name=candidate.name)
        for candidate in paused
    ]


def halve(state: LedgerState, halving: HalvingSpec) -> list[Promoted | Stopped]:
    """The decisions at the lowest rung that has any to make. Each task is halved by itself."""
    search = state.spec.search
    for candidates in group_comparable(state.configurations.values()):
        final_step = max(candidate.steps for candidate in candidates)
        rung = next_decision_step(search, 0, final_step)
        while rung < final_step:
            decisions = _decide_at_rung(rung, candidates, halving.factor)
            if decisions:
                return decisions
            candidates = [
                candidate for candidate in candidates if candidate.promoted_past >= rung or not candidate.stopped
            ]
            rung = next_decision_step(search, rung, final_step)
    return []
