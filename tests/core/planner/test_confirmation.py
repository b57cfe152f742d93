"""Training the winners again on fresh seeds."""

from tests.core.planner.simulation import Simulation, best_at, rates, study

NINE_RATES = [10.0**-power for power in range(1, 10)]


def test_the_winners_are_confirmed_on_seeds_that_the_search_never_saw():
    spec = study(search=rates(*NINE_RATES[:4]), seeds=[0, 10_000], confirm={"top": 2, "seeds": 3})
    simulation = Simulation(spec, best_at(0.02)).finish()
    confirmed = [(entry.name, entry.seeds) for entry in simulation.entries("confirming")]
    assert confirmed == [("c01-lr0.01", [10_001, 10_002, 10_003]), ("c00-lr0.1", [10_001, 10_002, 10_003])]
    assert [run.phase for run in simulation.state.runs.values()] == ["complete"] * 14
