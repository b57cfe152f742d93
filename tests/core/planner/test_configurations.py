"""The one rule for failed seeds, and each decision that rests on it."""

from random import Random

import pytest

from seedpod_core.orders import Outcome
from seedpod_core.planner.configurations import rank_key
from seedpod_core.planner.tpe import _percentile_ranks
from tests.core.planner.simulation import Simulation, rates, study

CRASH = Outcome(status="invalid")


@pytest.mark.parametrize("sign", [1, -1])
def test_each_further_failure_lowers_the_rank_key(sign):
    for seed in range(300):
        random = Random(seed)
        scores = [random.choice([-5, 0, 5, random.gauss(0, 100)]) for _ in range(random.randint(1, 12))]
        for index in random.sample(range(len(scores)), len(scores)):
            before = rank_key(scores, sign)
            scores[index] = None
            assert rank_key(scores, sign) < before


def fewer_survivors_score_more(run, until):
    survivors, score = (5, 10.0) if run.configuration.parameters["ppo.learningRate"] == 0.01 else (1, 11.0)
    return score if run.seed < survivors else CRASH


@pytest.mark.parametrize(
    ("search", "kind"),
    [
        ({"halving": {"graceSteps": 3000}}, "promoted"),
        ({"population": {"intervalSteps": 4500}}, "promoted"),
        ({}, "confirming"),
    ],
)
def test_every_decision_prefers_three_failures_to_seven(search, kind):
    spec = study(seeds=8, search=rates(0.1, 0.01, **search), confirm={"seeds": 1})
    simulation = Simulation(spec, fewer_survivors_score_more).finish()
    assert [entry.name for entry in simulation.entries(kind)] == ["c01-lr0.01"]


def test_tpe_holds_a_crash_after_the_first_rung_against_a_configuration():
    def score(run, until):
        return run.configuration.parameters["ppo.learningRate"] if until == 3000 else CRASH

    simulation = Simulation(study(search=rates(0.1, 0.01, halving={"graceSteps": 3000})), score).finish()
    assert list(_percentile_ranks(simulation.state).values()) == [0.25, 0.75]
