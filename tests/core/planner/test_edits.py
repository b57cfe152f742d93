"""Which edits to an opened study apply, and which are refused."""

import pytest

from seedpod_core.errors import InputError
from seedpod_core.planner import (
    segment_order,
)
from tests.core.planner.simulation import Simulation, rates, study


def test_more_seeds_and_steps_apply_to_a_finished_study():
    simulation = Simulation(study(seeds=1)).finish()
    new = simulation.edit(seeds=2, train={"steps": 12_000, "workers": 3})
    assert sorted((entry.run, entry.until) for entry in new[1:]) == [("seed0", 12_000), ("seed1", 12_000)]
    assert segment_order(simulation.state, new[1], "s", simulation.spec, "out").train.workers == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seeds": 1}, "seeds no longer has 1"),
        ({"train": {"steps": 8000}}, "train.steps was 9000 and is now 8000"),
        ({"train": {"ppo": {"discount": 0.5}}}, "train.ppo.discount was not set and is now 0.5"),
        ({"train": {"ppo": {"epochs": 3}}}, "train.ppo.epochs was 10 and is now 3"),
        ({"train": {"task": "ant"}}, "train.task was 'pendulum'"),
        ({"search": rates(0.1, 0.3)}, "search.parameters.ppo.learningRate was"),
        ({"search": None}, "search was removed"),
        ({"code": {"digest": "0" * 64}}, "code has changed"),
        ({"seeds": [0, 1, 10_000]}, "confirmed the search"),
        ({"seeds": 1500}, "at most 2,000"),
    ],
)
def test_an_edit_that_would_mix_results_is_refused_and_changes_nothing(change, message):
    simulation = Simulation(study(seeds=2, search=rates(0.1, 0.2), confirm={"seeds": 1})).finish()
    length = simulation.state.entry_count
    with pytest.raises(InputError, match=message):
        simulation.edit(**change)
    assert simulation.state.entry_count == length


def test_another_spelling_of_the_same_study_is_no_change():
    simulation = Simulation(study(seeds=2, search=rates(1e-4, 3e-4))).finish()
    new = simulation.edit(seeds=[0, 1], search=rates("1e-4", 3e-4), train={"task": "Pendulum-v1"})
    assert [entry.kind for entry in new] == ["edited", "finished"]
