"""Training a spoiled run again."""

import pytest

from seedpod_core.errors import InputError
from seedpod_core.planner import segment_order
from tests.core.planner.simulation import Simulation, rates, study


def test_a_run_is_redone_once_for_each_reason_and_the_ledger_keeps_its_old_score():
    simulation = Simulation(study(seeds=2), lambda run, until: 7.0 if run.redos else -3.0).finish()
    _, redone, started = simulation.edit(redo={"seed1": "a full disk"})
    assert (redone.run, redone.reason, redone.step, redone.score) == ("seed1", "a full disk", 9024, -3.0)
    assert segment_order(simulation.state, started, "s", simulation.spec, "out").labels.redone == 1
    simulation.finish()
    assert [run.score for run in simulation.state.runs.values()] == [-3.0, 7.0]
    for redo in ({}, {"seed1": "a full disk"}):
        assert [entry.kind for entry in simulation.edit(redo=redo)] == ["edited", "finished"]
    simulation.edit(redo={"seed1": "again"})
    assert [redo.score for redo in simulation.state.runs["seed1"].redos] == [-3.0, 7.0]


def test_a_file_that_redid_a_run_elsewhere_redoes_nothing_in_a_new_output():
    simulation = Simulation(study(redo={"seed0": "a full disk", "seed9": "gone"})).finish()
    simulation.edit(seeds=2)
    assert not simulation.finish().entries("redone")


def test_a_run_that_is_training_ends_its_segment_first():
    simulation = Simulation(study())
    assert [entry.kind for entry in simulation.edit(redo={"seed0": "x"})] == ["edited"]
    assert [entry.kind for entry in simulation.step()] == ["redone", "started"]


@pytest.mark.parametrize(("new_score", "phase"), [(5.0, "complete"), (-5.0, "stopped")])
def test_halving_judges_again_a_configuration_that_it_stopped_on_a_spoiled_score(new_score, phase):
    def score(run, until):
        return new_score if run.redos else run.configuration.parameters["ppo.learningRate"]

    simulation = Simulation(study(search=rates(0.1, 0.2, halving={"graceSteps": 3000})), score).finish()
    assert simulation.phases() == ["stopped", "complete"]
    simulation.edit(redo={"c00-lr0.1-s0": "x"})
    assert simulation.finish().phases() == [phase, "complete"]


def test_a_run_that_cannot_be_redone_is_refused():
    def score(run, until):
        return run.configuration.parameters["ppo.learningRate"]

    simulation = Simulation(study(search=rates(0.1, 0.2, population={"intervalSteps": 5000})), score).finish()
    for name, message in {"c00-lr0.1-s0": "taken the place", "c01-lr0.2-so": r"Did you mean c01-lr0.2-s0\?"}.items():
        with pytest.raises(InputError, match=message):
            simulation.edit(redo={name: "x"})
    with pytest.raises(InputError, match="seed1 has not started"):
        Simulation(study(seeds=2, parallelism=1)).edit(redo={"seed1": "x"})
