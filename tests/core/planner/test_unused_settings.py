"""A search over a setting that has no effect."""

import pytest

import seedpod
from seedpod_core.errors import InputError
from seedpod_core.planner import check_new_study, initial_state, plan
from tests.core.planner.simulation import study

KL_TARGETS = {"ppo.klTarget": [0.01, 0.02]}


@pytest.mark.parametrize(
    ("train", "parameters", "reason"),
    [
        ({}, KL_TARGETS, "ppo.objective is kl"),
        ({}, {"ppo": [{"kl_target": 0.01}, {"kl_target": 0.02}]}, "ppo.objective is kl"),
        ({}, {"algorithm": ["sac", "ppo"], **KL_TARGETS}, "ppo.objective is kl"),
        ({"task": "pendulum-2017"}, {"ppo.clipRange": [0.1, 0.2]}, "ppo.objective is clip"),
        ({}, {"network.memorySize": {"min": 8, "max": 9}}, "network.memory is lstm or gru"),
        ({}, {"network.memory": ["none"], "ppo.sequenceLength": [8, 16]}, "network.memory is lstm or gru"),
        ({}, {"network.noiseInterval": [1, 2]}, "network.noise is stateDependent"),
        ({}, {"checkpoints.keep": [2, 3]}, "does not affect what is learned"),
        ({}, {"evaluation.every": [10, 20]}, "does not affect what is learned"),
    ],
)
def test_it_is_refused_with_the_reason(train, parameters, reason):
    spec = study(train=train, search={"parameters": parameters})
    with pytest.raises(InputError, match=reason):
        plan(spec, [])
    with pytest.raises(InputError, match=reason):
        seedpod.validate({"metadata": {"name": "study"}, "spec": spec.given()})


@pytest.mark.parametrize(
    ("train", "parameters"),
    [
        ({"ppo": {"objective": "kl"}}, KL_TARGETS),
        ({}, {"ppo.objective": ["clip", "kl"], **KL_TARGETS}),
        ({}, {"task": ["cartpole", "pendulum-2017"], **KL_TARGETS}),
        ({}, {"ppo": [{"klTarget": 0.01}, {"klTarget": 0.02, "objective": "kl"}]}),
        ({"task": "ant"}, {"network.noiseInterval": [1, 2]}),
    ],
)
def test_another_setting_can_give_it_an_effect(train, parameters):
    check_new_study(study(train=train, search={"parameters": parameters}))


def test_a_study_that_began_with_one_goes_on_and_can_be_extended():
    search = {"parameters": KL_TARGETS}
    ledger = [initial_state(study(search=search)).opened]
    assert sum(entry.kind == "started" for entry in plan(study(search=search, seeds=2), ledger)) == 4
