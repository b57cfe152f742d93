"""What happens to a run after a failure, a disruption or a lost outcome."""

import pytest

from seedpod_core.orders import Outcome
from seedpod_core.planner import (
    Retried,
)
from tests.core.planner.simulation import Simulation, study


def seed_zero_ends_as(status):
    return lambda run, until: Outcome(status=status, error="boom") if run.seed == 0 else 1.0


def test_a_crashing_run_backs_off_then_fails_alone():
    simulation = Simulation(
        study(seeds=2, retries={"failures": 3, "backoffSeconds": 10}), seed_zero_ends_as("failed")
    ).finish()
    assert [entry.at for entry in simulation.entries("ended") if entry.run == "seed0"] == [0, 10, 30, 70]
    assert simulation.phases() == ["failed", "complete"]
    assert simulation.state.runs["seed0"].error == "boom"


@pytest.mark.parametrize(("outcome", "tries"), [(Outcome(status="invalid"), 1), (None, 4)])
def test_bad_input_fails_at_once_and_a_lost_outcome_after_a_few_tries(outcome, tries):
    simulation = Simulation(study(), lambda run, until: outcome).finish()
    assert (len(simulation.entries("started")), simulation.phases()) == (tries, ["failed"])


def test_disruptions_cost_no_retry_but_back_off_without_progress():
    outcomes = iter([Outcome(status="interrupted")] * 20 + [1.0])
    simulation = Simulation(study(retries={"failures": 0}), lambda run, until: next(outcomes)).finish()
    times = [entry.at for entry in simulation.entries("ended")]
    assert (times[:6], times[-1] - times[-2], simulation.phases()) == ([0, 0, 0, 0, 10, 30], 300, ["complete"])


def test_a_disrupted_run_goes_on_before_new_ones_start():
    simulation = Simulation(study(seeds=3, parallelism=1))
    simulation.end(simulation.state.segments["seed0"], Outcome(status="interrupted", step=100))
    assert [entry.run for entry in simulation.plan()] == ["seed0"]


def test_failed_runs_can_be_tried_again():
    simulation = Simulation(study(seeds=2), seed_zero_ends_as("invalid")).finish()
    simulation.record(Retried())
    simulation.score = lambda run, until: 1.0
    assert [entry.run for entry in simulation.plan()] == ["seed0"]
    assert simulation.finish().phases() == ["complete", "complete"]
