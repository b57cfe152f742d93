"""How population-based training replaces its weak members."""

from seedpod_core.planner import segment_order
from tests.core.planner.simulation import Simulation, best_at, rates, study


def test_a_weak_member_goes_on_from_a_strong_members_checkpoint_with_changed_settings():
    search = rates(1e-8, 1e-6, 1e-3, 1e-2, population={"intervalSteps": 3000, "resample": 0})
    simulation = Simulation(study(search=search, seeds=2), best_at(1e-3)).finish()
    first, second = [entry for entry in simulation.entries("proposed") if entry.parent]
    assert (first.replaces, first.parent, first.step) == ("c00-lr1e-08", "c02-lr0.001", 3000)
    assert (second.replaces, second.step) == ("c01-lr1e-06", 6000)
    assert first.parameters["ppo.learningRate"] in (0.0008, 0.00125)
    segment = next(entry for entry in simulation.entries("started") if entry.run == f"{first.name}-s1")
    order = segment_order(simulation.state, segment, "s", simulation.spec, "gs://b/s")
    origin = {"run": "gs://b/s/runs/c02-lr0.001-s1", "checkpoint": 3008, "keep": "everything"}
    assert (order.train.init_from.plain(), order.train.seed, order.until) == (origin, 1, 6000)
    assert [run.reached for configuration in simulation.finalists() for run in configuration.runs] == [9000] * 8


def test_a_copy_keeps_its_parents_network():
    parameters = {"network.memory": ["none", "lstm"], "ppo.learningRate": [1e-4, 1e-3], "ppo.epochs": [2, 4, 8]}
    search = {"parameters": parameters, "population": {"intervalSteps": 1000, "resample": 0.5}}
    simulation = Simulation(study(search=search), best_at(1e-3)).finish()
    copies = [configuration for configuration in simulation.state.configurations.values() if configuration.parent]
    assert len(copies) == 8 * 3
    assert all(
        configuration.parameters["network.memory"] == configuration.parent.parameters["network.memory"]
        for configuration in copies
    )
    assert all(1e-4 <= configuration.parameters["ppo.learningRate"] <= 1e-3 for configuration in copies)
