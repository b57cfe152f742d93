"""Ledgers of every kind of study, with each line lost or doubled in turn."""

import pytest

from seedpod_core.orders import Outcome
from seedpod_core.planner import fold
from seedpod_core.planner.entries import Reset
from seedpod_core.planner.repair import repair
from tests.core.planner.simulation import Simulation, rates, study

RATES = (0.1, 0.01, 0.001, 0.0001)
STUDIES = {
    "seeds": {"seeds": 3, "render": {"every": 4500}},
    "confirmed": {"seeds": 2, "search": rates(0.1, 0.01), "confirm": {"seeds": 2}},
    "halving": {"seeds": 2, "search": rates(*RATES, halving={"graceSteps": 2250, "factor": 2})},
    "population": {"seeds": 2, "search": rates(*RATES, population={"intervalSteps": 3000})},
}


def score(run, until):
    return run.configuration.parameters.get("ppo.learningRate", 0) * until + run.seed


def flaky_score(run, until):
    return Outcome(status="failed", error="once") if run.seed == 1 and run.segments_started == 1 else score(run, until)


def results(state):
    return {name: (run.phase, run.results) for name, run in state.runs.items()}


@pytest.fixture(scope="module", params=STUDIES)
def finished(request):
    return Simulation(study(parallelism=3, **STUDIES[request.param]), flaky_score).finish()


def repaired(finished, entries):
    def stored_outcome(segment):
        result = finished.state.runs[segment.run].results.get(segment.until)
        return result and Outcome(status="complete", step=result.step, score=result.score)

    return repair(entries, lambda: finished.ledger[0], stored_outcome)


def test_an_intact_ledger_is_left_as_it_is(finished):
    intact = repaired(finished, finished.ledger)
    assert (intact.entries, intact.first_fault) == (finished.ledger, None)


def test_a_study_ends_with_the_same_results_whichever_line_is_lost(finished):
    ledger = finished.ledger
    for index, lost in enumerate(ledger):
        mended = repaired(finished, ledger[:index] + ledger[index + 1 :])
        if lost.kind in ("opened", "started", "ended", "promoted", "stopped"):
            assert mended.cut_at is None, lost
        assert repaired(finished, mended.entries).first_fault is None, lost
        resumed = Simulation.resumed(finished.spec, mended.entries, score).finish()
        assert results(resumed.state) == results(finished.state), lost


def test_doubled_lines_change_nothing(finished):
    ledger = finished.ledger
    for entries in [ledger * 2, *(ledger[: index + 1] + ledger[index:] for index in range(len(ledger)))]:
        state = repaired(finished, entries).state
        assert state.finished
        assert results(state) == results(finished.state)


def test_a_run_that_is_reset_trains_again_and_the_decisions_stand(finished):
    for run in finished.state.runs.values():
        if run.phase == "complete":
            ledger = [*finished.ledger, Reset(run=run.name)]
            assert fold(ledger).runs[run.name].phase == "pending"
            resumed = Simulation.resumed(finished.spec, ledger, score).finish()
            assert {entry.run for entry in resumed.ledger[len(ledger) :] if entry.kind == "started"} == {run.name}
            assert results(resumed.state) == results(finished.state)
            assert repaired(finished, resumed.ledger).first_fault is None
