import pytest

from seedpod_core.errors import InputError
from seedpod_core.planner import check_study
from seedpod_core.spec.presets import resolve
from tests.core.planner.simulation import Simulation, study

DEMONSTRATED = {"demonstrations": {"data": "lab/swing-v0"}}


def test_a_block_without_demonstrations_has_no_key_for_them():
    assert "demonstrations" not in resolve({"task": "pendulum"}).plain()
    assert resolve({"task": "pendulum", **DEMONSTRATED}).plain()["demonstrations"] == {"data": "lab/swing-v0"}


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ({"steps": 0}, "steps: 0 is behaviour cloning alone"),
        (DEMONSTRATED | {"algorithm": "mine:Agent"}, "mine:Agent would ignore them"),
        (DEMONSTRATED | {"initFrom": {"run": "runs/a"}}, "would replace the weights of initFrom"),
        (DEMONSTRATED | {"environment": {"policies": {"a": "red", "b": "blue"}}}, "episodes of one policy"),
    ],
)
def test_what_cannot_work_is_refused(train, message):
    with pytest.raises(InputError, match=message):
        check_study(study(train=train))


def test_a_study_of_cloning_alone_runs_each_seed_and_can_be_extended():
    search = {"parameters": {"demonstrations.data": ["a-v0", "b-v0"]}}
    spec = study(train=DEMONSTRATED | {"steps": 0}, seeds=2, search=search, confirm={"top": 1, "seeds": 2})
    simulation = Simulation(spec, lambda run, until: float(until + run.seed)).finish()
    assert [entry.until for entry in simulation.entries("started")] == [0] * 6
    assert [run.score for run in simulation.state.runs.values()] == [run.seed for run in simulation.state.runs.values()]
    simulation.edit(train={"steps": 128})
    assert {run.reached for run in simulation.finish().state.runs.values()} == {128}
