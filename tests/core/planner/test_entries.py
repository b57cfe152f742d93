"""What the ledger stores, and its size."""

from seedpod_core.orders import Outcome
from seedpod_core.planner import (
    decode,
    encode,
)
from tests.core.planner.simulation import Simulation, study


def test_the_ledger_keeps_odd_errors_and_no_pod_settings():
    error = 'line\n"\u2028' + "x" * 5000 + "the cause"
    spec = study(pods={"image": "private.example/secret"}, output="somewhere")
    ledger = Simulation(spec, lambda run, until: Outcome(status="invalid", error=error)).finish().ledger
    assert decode(encode(ledger)) == ledger
    assert ledger[-2].error.endswith("the cause") and len(ledger[-2].error) <= 400
    assert "secret" not in encode(ledger)


def test_the_ledger_of_the_largest_study_is_small():
    spec = study(search={"parameters": {"ppo.epochs": {"min": 1, "max": 500}}}, seeds=4)
    simulation = Simulation(spec, lambda run, until: 1 / 3).finish()
    assert len(simulation.state.runs) == 2000
    assert len(encode(simulation.ledger)) < 500_000
